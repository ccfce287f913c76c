"""Bringing 9- to 16-bit pictures down to 8 bits.

Cameras store 10, 12 or 14 bits in 16-bit files without saying so, and a dark 12-bit frame has the same
numbers as a bright 10-bit one. The training pictures settle which it is.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Pixels

BIT_DEPTHS = (8, 10, 12, 14, 16)


@dataclass(frozen=True)
class Levels:
    """What training learnt about the camera."""

    bit_depth: int | None = None  # of its 16-bit files, if there were any
    brightness: float = 128.0  # mean grey level, 0 to 255


def depths_that_hold(peak: int) -> list[int]:
    return [depth for depth in BIT_DEPTHS if peak < 1 << depth]


def to_8_bits(pixels: NDArray[np.uint16], levels: Levels) -> Pixels:
    possible = depths_that_hold(int(pixels.max()))
    if levels.bit_depth is not None and levels.bit_depth in possible:
        depth = levels.bit_depth
    else:
        mean = max(float(pixels.mean()), 1.0)
        wanted = math.log2(mean * 256 / max(levels.brightness, 1.0))
        depth = min(possible, key=lambda candidate: abs(candidate - wanted))
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / ((1 << depth) - 1)))
