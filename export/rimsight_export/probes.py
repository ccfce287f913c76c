"""Pictures that are run through a graph: to set its int8 ranges, and to check it on the device."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rimsight.inspection.decoding import load_picture
from rimsight.learning.sampling import evenly_spaced
from rimsight.vision.arrays import Pixels
from rimsight.vision.levels import Levels
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.describing.sketches import SIDE, draw_sketches


def calibration_squares(paths: Sequence[Path], most: int, levels: Levels, side: int) -> list[Pixels]:
    return [to_square_rgb(load_picture(path, levels).pixels, side) for path in evenly_spaced(paths, most)]


def golden_pictures(count: int, seed: int) -> Pixels:
    """Synthetic, so that a model file holds no picture of the user's parts."""
    return np.stack([to_square_rgb(sketch, SIDE) for sketch in draw_sketches(count, seed).pictures])
