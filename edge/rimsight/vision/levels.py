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


def certain_depth(peak: int, levels: Levels) -> int | None:
    """None if the numbers leave a choice, or overflow the camera's known depth."""
    possible = depths_that_hold(peak)
    if levels.bit_depth is None:
        return possible[0] if len(possible) == 1 else None
    return levels.bit_depth if levels.bit_depth in possible else None


def to_8_bits(pixels: NDArray[np.uint16], levels: Levels) -> Pixels:
    peak = int(pixels.max())
    depth = certain_depth(peak, levels)
    if depth is None:
        mean = max(float(pixels.mean()), 1.0)
        wanted = math.log2(mean * 256 / max(levels.brightness, 1.0))
        depth = min(depths_that_hold(peak), key=lambda candidate: abs(candidate - wanted))
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / ((1 << depth) - 1)))
