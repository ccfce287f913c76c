"""Colour and gradient planes over a Gaussian pyramid, made from visible pixels only."""

from collections.abc import Iterator

import cv2
import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel
from rimsight.vision.segmentation import HIDDEN, DeepPixels, Labels

LEVELS = 3
# Brightness, red - green, yellow - blue; then the magnitudes of brightness's x, y, xx, yy and xy derivatives.
COLOURS = 3
DEPTH = COLOURS + 5


def pyramid(pixels: DeepPixels, labels: Labels) -> Iterator[tuple[Floats, Labels]]:
    """Each level's planes [DEPTH, height, width], with white at 1, and the labels of the pixels to use.

    A pixel beside a hidden one, or at the picture's edge, has no derivatives and is left out.
    """
    planes = np.zeros((DEPTH, *labels.shape), np.float32)
    values, gain = np.ascontiguousarray(pixels, np.float32), 1 / np.iinfo(pixels.dtype.type).max
    colours = 1 if pixels.ndim == 2 else COLOURS
    if colours == 1:
        np.multiply(values, np.float32(gain), out=planes[0])
    else:
        _opponent_colours(values.reshape(-1), gain, planes.reshape(DEPTH, -1))
    is_partly_hidden = labels.min() == HIDDEN
    for level in range(LEVELS):
        if is_partly_hidden:
            planes[:colours] *= (shown := (labels != HIDDEN).astype(np.float32))
        _differentiate(planes[0], planes[COLOURS:])
        yield planes, _away_from_edges(labels)
        if level + 1 < LEVELS:
            finer, labels = planes, np.ascontiguousarray(labels[::2, ::2])
            planes = np.zeros((DEPTH, *labels.shape), np.float32)
            for colour in range(colours):
                cv2.pyrDown(finer[colour], planes[colour])
            if is_partly_hidden:
                # Normalised convolution: the weighted mean of the visible pixels under the Gaussian.
                planes[:colours] /= np.maximum(cv2.pyrDown(shown), np.float32(1e-6))


@kernel("void(f4[::1], f4, f4[:, ::1])")
def _opponent_colours(rgb: Floats, gain: float, out: Floats) -> None:
    third, half, quarter = gain / np.float32(3), gain / np.float32(2), gain / np.float32(4)
    for n in range(out.shape[1]):
        red, green, blue = rgb[3 * n], rgb[3 * n + 1], rgb[3 * n + 2]
        out[0, n] = third * (red + green + blue)
        out[1, n] = half * (red - green)
        out[2, n] = quarter * ((red - blue) + (green - blue))


@kernel("i4[:, ::1](i4[:, ::1])")
def _away_from_edges(labels: Labels) -> Labels:
    """HIDDEN wherever one of the eight neighbours is hidden or missing."""
    height, width = labels.shape
    usable = np.full((height, width), HIDDEN, np.int32)
    least = np.empty(width, np.int32)
    for y in range(1, height - 1):
        above, row, below, out = labels[y - 1], labels[y], labels[y + 1], usable[y]
        for x in range(width):
            least[x] = min(above[x], row[x], below[x])
        for x in range(width - 2):
            out[x + 1] = HIDDEN if min(least[x], least[x + 1], least[x + 2]) == HIDDEN else row[x + 1]
    return usable


@kernel("void(f4[:, ::1], f4[:, :, ::1])")
def _differentiate(brightness: Floats, out: Floats) -> None:
    height, width = brightness.shape
    half, quarter = np.float32(0.5), np.float32(0.25)
    for y in range(1, height - 1):
        above, row, below = brightness[y - 1], brightness[y], brightness[y + 1]
        # A loop for each plane, since one loop with five outputs does not vectorise.
        for x in range(width - 2):
            out[0, y, x + 1] = half * abs(row[x + 2] - row[x])
        for x in range(width - 2):
            out[1, y, x + 1] = half * abs(below[x + 1] - above[x + 1])
        for x in range(width - 2):
            out[2, y, x + 1] = abs((row[x + 2] - row[x + 1]) - (row[x + 1] - row[x]))
        for x in range(width - 2):
            out[3, y, x + 1] = abs((below[x + 1] - row[x + 1]) - (row[x + 1] - above[x + 1]))
        for x in range(width - 2):
            out[4, y, x + 1] = quarter * abs((below[x + 2] - below[x]) - (above[x + 2] - above[x]))
