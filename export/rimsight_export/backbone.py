"""Loading a timm network and cutting it down to the feature maps that are used."""

import difflib
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import load_state_dict

from rimsight.errors import ModelError
from rimsight_export.presets import Preset

_CONTRAST = 0.2  # the deviation that a picture is brought to, on a scale of 0 to 1
_CONTRAST_FLOOR = 5.0  # grey levels; keeps the noise of a blank picture from being blown up
_GREY = 0.45


class Trunk(torch.nn.Module):
    """uint8 RGB [1, side, side, 3] to channels-last feature maps. Normalisation is part of the graph."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, network: Any, preset: Preset) -> None:
        super().__init__()
        self.network = network
        self.even_exposure = preset.even_exposure
        # As long as a row of pixels: ONNX Runtime broadcasts over a last axis of 3 twenty times more slowly.
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, torch.tensor(network.pretrained_cfg[key]).repeat(preset.side))

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, ...]:
        rows = picture.flatten(2).float()
        if self.even_exposure:
            rows = rows - _mean(rows)
            rows = rows * (_CONTRAST / (_mean(rows * rows).sqrt() + _CONTRAST_FLOOR)) + _GREY
        else:
            rows = rows / 255
        normalised = ((rows - self.mean) / self.deviation).view(picture.shape)
        return tuple(maps.permute(0, 2, 3, 1) for maps in self.network(normalised.permute(0, 3, 1, 2)))


def _mean(rows: torch.Tensor) -> torch.Tensor:
    return rows.mean(dim=2, keepdim=True).mean(dim=1, keepdim=True)


def load_trunk(preset: Preset, weights: Path | None) -> Trunk:
    network = load_network(preset, weights, features_only=True, out_indices=_stages(preset))
    return Trunk(network, preset).eval()


def load_network(preset: Preset, weights: Path | None, **options: Any) -> Any:
    """Weights come from the file if there is one, or else from the hub. There is no third way."""
    if weights is not None:
        source = {"state_dict": _read_weights(weights, preset.backbone), "source": ""}
        return timm.create_model(preset.backbone, pretrained=True, pretrained_cfg_overlay=source, **options)
    try:
        return timm.create_model(preset.backbone, pretrained=True, **options)
    except Exception as error:  # the hub client, its HTTP library and timm each raise their own
        raise ModelError(
            f"The weights of {preset.backbone} could not be downloaded ({type(error).__name__}). On a "
            f"machine with internet, fetch model.safetensors from https://huggingface.co/timm/"
            f"{preset.backbone}, and pass it with --weights FILE."
        ) from error


def _stages(preset: Preset) -> list[int]:
    name = preset.backbone
    if not timm.is_model(name):
        nearest = difflib.get_close_matches(name, timm.list_models(), n=1)
        raise ModelError(
            f"timm has no backbone {name!r}." + "".join(f" Did you mean {n!r}?" for n in nearest)
        )
    try:
        with torch.device("meta"):
            outline: Any = timm.create_model(name, features_only=True)
    except RuntimeError as error:
        raise ModelError(f"The backbone {name!r} cannot be used: {error}") from error
    strides = outline.feature_info.reduction()
    if not set(preset.strides) <= set(strides):
        raise ModelError(
            f"The backbone {name!r} has no feature maps at strides {preset.strides}. Use a convolutional one."
        )
    return [strides.index(stride) for stride in preset.strides]


def _read_weights(weights: Path, name: str) -> dict[str, torch.Tensor]:
    if not weights.is_file():
        raise ModelError(f"The weights file {weights} does not exist.")
    try:
        state = load_state_dict(str(weights), weights_only=True)
    except Exception as error:  # safetensors and torch raise many kinds
        raise ModelError(f"{weights} is not a .safetensors or .pth file of plain weights.") from error
    # Checked against the whole network: a deeper ResNet's file holds every tensor of a shallower one.
    with torch.device("meta"):
        whole: Any = timm.create_model(name, num_classes=0)
    expected = {key: value.shape for key, value in whole.state_dict().items()}
    classifier = whole.pretrained_cfg.get("classifier") or "classifier"
    misfits = [
        key
        for key in sorted(expected.keys() | state.keys())
        if not key.startswith(classifier)
        and not key.endswith("num_batches_tracked")
        and (key not in state or state[key].shape != expected.get(key))
    ]
    if misfits:
        raise ModelError(
            f"{weights} does not hold the weights of {name}: {len(misfits)} tensors differ, such as "
            f"{misfits[0]}. Name its network with --preset or --backbone."
        )
    return state
