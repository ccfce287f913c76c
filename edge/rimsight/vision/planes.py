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

_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [1 / 4, 1 / 4, -1 / 2]], np.float32)


def pyramid(pixels: DeepPixels, labels: Labels) -> Iterator[tuple[Floats, Labels]]:
    """Each level's planes [DEPTH, height, width], with white at 1, and the labels of the pixels to use.

    A pixel beside a hidden one, or at the picture's edge, has no derivatives and is left out.
    """
    scaled = pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype.type).max)
    colours = [scaled] if pixels.ndim == 2 else cv2.split(cv2.transform(scaled, _OPPONENT))
    for level in range(LEVELS):
        shown = labels != HIDDEN
        planes = np.zeros((DEPTH, *labels.shape), np.float32)
        for plane, colour in zip(planes, colours, strict=False):
            np.multiply(colour, shown, out=plane)
        _differentiate(planes[0], planes[COLOURS:])
        inner = cv2.erode(
            shown.view(np.uint8), np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
        )
        yield planes, np.where(inner.view(np.bool_), labels, HIDDEN)
        if level + 1 < LEVELS:
            # Normalised convolution: the weighted mean of the visible pixels under the Gaussian.
            weight = np.maximum(cv2.pyrDown(shown.astype(np.float32)), np.float32(1e-6))
            colours = [cv2.pyrDown(plane) / weight for plane in planes[: len(colours)]]
            labels = np.ascontiguousarray(labels[::2, ::2])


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
