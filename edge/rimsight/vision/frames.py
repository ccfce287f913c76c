"""From a camera's frame to what the detector looks at."""

import cv2
import numpy as np

from rimsight.vision.arrays import Pixels

GRID = 16  # the detector's coarsest stride: its input is a whole number of these
CELL = 4  # input pixels to each value of its heat map
_LEVEL_SAMPLES = 200  # along a side


def working_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """Stretching to the grid, unlike padding, keeps the frame's own edge where the network expects one."""
    return max(round(width * scale / GRID), 2) * GRID, max(round(height * scale / GRID), 2) * GRID


def to_working_size(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    # Down to half size, bilinear sampling still touches every pixel, and is several times faster.
    method = cv2.INTER_AREA if 2 * size[0] < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=method))


def sampled(pixels: Pixels) -> Pixels:
    """Enough of a frame to judge its exposure, at a cost that does not grow with it."""
    return pixels[:: pixels.shape[0] // _LEVEL_SAMPLES + 1, :: pixels.shape[1] // _LEVEL_SAMPLES + 1]


def light_level(pixels: Pixels) -> float:
    """The root mean square, which follows the part more than a dark background."""
    return float(np.sqrt(np.mean(np.square(sampled(pixels), dtype=np.float32))))


def evenly_exposed(pixels: Pixels, level: float) -> Pixels:
    """Exposure is a gain, so undoing it keeps each defect's contrast against its ground."""
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=level / max(light_level(pixels), 1.0)))


def as_rgb(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels)


def as_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
