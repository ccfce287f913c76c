"""What `rimsight train-tags` is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rimsight_export.presets import Preset

TagPresetName = Literal["fast", "balanced", "best"]
PrecisionChoice = Literal["both", "int8", "float"]

# A transformer has no strides to choose from: its tokens are used.
TAG_PRESETS: dict[TagPresetName, Preset] = {
    "fast": Preset("resnet18.tv_in1k", 192, (16, 32), even_exposure=False),
    "balanced": Preset("resnet50.a1_in1k", 192, (16, 32), even_exposure=False),
    "best": Preset("vit_small_patch14_dinov2.lvd142m", 168, (16, 32), even_exposure=False),
}
DEFAULT_TAG_PRESET: TagPresetName = "balanced"
DETAIL = Preset("resnet18.tv_in1k", 576, (8, 16), even_exposure=False)  # the side is its greatest


@dataclass(frozen=True)
class TagOptions:
    tags: Path
    out: Path
    base: Path | None = None
    masks: Path | None = None
    preset: TagPresetName = DEFAULT_TAG_PRESET
    method: Literal["default", "paper"] = "default"
    taggers: tuple[str, ...] = ()  # none means the method's own
    count: int | None = None
    backbone: str | None = None
    weights: Path | None = None
    detail_weights: Path | None = None
    precision: PrecisionChoice = "both"
    name: str | None = None
    version: int | None = None
    seed: int = 0
