"""The tagger's graphs: one that sees the scene, and one that sees detail."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from timm.models import VisionTransformer

from rimsight import limits
from rimsight.inspection.features import INPUT
from rimsight.model.manifest import Precision
from rimsight.progress import say
from rimsight.vision.arrays import Pixels
from rimsight.vision.frames import GRID
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.backbone import Trunk, load_network, load_trunk
from rimsight_export.graphs import check_parity, export_backbone
from rimsight_export.onnx_export import quantise_products, to_onnx
from rimsight_export.presets import Preset
from rimsight_export.tagging.options import DETAIL

_LEAST_DETAIL_SIDE = 64


class _TokenMaps(torch.nn.Module):
    """A vision transformer's patch tokens as a map, and its summary of the picture as a map of one cell."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.pretrained_cfg = network.pretrained_cfg

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = self.network.forward_features(picture)
        patches = tokens[:, self.network.num_prefix_tokens :].transpose(1, 2)
        return patches.unflatten(2, self.network.patch_embed.grid_size), self.network.pool(tokens)[
            ..., None, None
        ]


def detail_preset(side: float, pictures: int) -> Preset:
    """As near to the pictures' own size as time and memory allow."""
    most = min(side, DETAIL.side, GRID * (limits.SPOTTED_CELLS / pictures) ** 0.5)
    return replace(DETAIL, side=max(int(most) // GRID * GRID, _LEAST_DETAIL_SIDE))


def export_network(
    preset: Preset, weights: Path | None, pictures: Sequence[Pixels], seed: int
) -> dict[Precision, bytes]:
    if not _is_transformer(preset.backbone):
        return export_backbone(load_trunk(preset, weights), preset, pictures, seed)
    network = load_network(preset, weights, img_size=preset.side, num_classes=0)
    trunk = Trunk(_TokenMaps(network), preset).eval()
    say(f"Exporting {preset.backbone} to ONNX.")
    graph = to_onnx(trunk, torch.from_numpy(to_square_rgb(pictures[0], preset.side)[np.newaxis]), INPUT)
    check_parity(trunk, graph, replace(preset, pooling="mean"), pictures[:2])  # one cell has no deviation
    return {"int8": quantise_products(graph), "float": graph}


def _is_transformer(name: str) -> bool:
    try:
        with torch.device("meta"):
            return timm.is_model(name) and isinstance(timm.create_model(name), VisionTransformer)
    except RuntimeError:
        return False  # load_trunk names the cause
