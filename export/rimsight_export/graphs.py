"""The backbone's float and int8 graphs, checked before anything is fitted on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from rimsight.errors import ModelError
from rimsight.inspection.features import INPUT, FeatureExtractor
from rimsight.inspection.golden import relative_error
from rimsight.model.manifest import Precision
from rimsight.progress import say, with_bar
from rimsight.vision.arrays import Pixels
from rimsight.vision.pooling import pool
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.backbone import Trunk
from rimsight_export.describing.sketches import draw_sketches
from rimsight_export.onnx_export import float_convolutions, quantise, to_onnx
from rimsight_export.presets import Preset

PARITY_TOLERANCE = 1e-3
_PARITY_PICTURES = 4
_CALIBRATION_SKETCHES = 16  # so that the ranges also hold types that have no pictures yet


def export_backbone(
    trunk: Trunk, preset: Preset, pictures: Sequence[Pixels], seed: int
) -> dict[Precision, bytes]:
    """`pictures` set the ranges of int8."""
    sketches = draw_sketches(_CALIBRATION_SKETCHES, seed).pictures
    squares = [to_square_rgb(picture, preset.side) for picture in (*pictures, *sketches)]
    say(f"Exporting {preset.backbone} to ONNX.")
    graph = to_onnx(trunk, torch.from_numpy(squares[0][np.newaxis]), INPUT)
    check_parity(trunk, graph, preset, pictures[:_PARITY_PICTURES])
    quantised = quantise(graph, with_bar(squares, "Calibrating int8", len(squares)))
    if unquantised := float_convolutions(quantised):
        say(
            f"Warning: {unquantised} of this backbone's convolutions stay in float, so int8 gains less speed."
        )
    return {"int8": quantised, "float": graph}


def check_parity(trunk: Trunk, graph: bytes, preset: Preset, pictures: Sequence[Pixels]) -> None:
    exported = FeatureExtractor(graph, replace(preset, covariance=False).section())
    for picture in pictures:
        with torch.no_grad():
            maps = trunk(torch.from_numpy(to_square_rgb(picture, preset.side)[np.newaxis]))
        expected = pool([each[0].contiguous().numpy() for each in maps], preset.pooling)
        error = relative_error(exported(picture), expected)
        if not error <= PARITY_TOLERANCE:
            raise ModelError(
                f"The ONNX export of {preset.backbone} differs from torch by {error:.2%}. "
                "Check its weights, or use another backbone."
            )
