"""Backbones, and how much of each is used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from rimsight.model.manifest import Backbone
    from rimsight.vision.arrays import Pooling

PresetName = Literal["fast", "balanced", "resnet101"]


@dataclass(frozen=True)
class Preset:
    backbone: str  # a timm name
    side: int  # of the square input, in pixels
    strides: tuple[int, ...]  # of the feature maps that are pooled; later layers are cut off
    pooling: "Pooling" = "moments"
    covariance: bool = False  # put covariance features beside the pooled ones
    even_exposure: bool = True  # bring each picture to the same brightness and contrast
    sketches: int = 1600  # synthetic defects from which the words of a table are learnt

    def section(self) -> "Backbone":
        """What the manifest records of it."""
        from rimsight.model.manifest import Backbone  # brings OpenCV, which `--help` must not wait for

        return Backbone(name=self.backbone, pooling=self.pooling, covariance=self.covariance)


PRESETS: dict[PresetName, Preset] = {
    "fast": Preset("resnet18.tv_in1k", 128, (4, 8), covariance=True),
    "balanced": Preset("resnet18.tv_in1k", 128, (4, 8, 16), covariance=True),
    "resnet101": Preset("resnet101.a1_in1k", 224, (32,), pooling="mean", even_exposure=False, sketches=800),
}
DEFAULT_PRESET: PresetName = "balanced"
