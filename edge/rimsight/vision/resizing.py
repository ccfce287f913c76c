"""From a picture to the network's input."""

import cv2
import numpy as np

from rimsight.vision.arrays import Pixels
from rimsight.vision.frames import as_rgb


def to_square_rgb(pixels: Pixels, side: int) -> Pixels:
    """Stretch to side x side x 3. Shrinking averages, so that fine texture does not alias."""
    height, width = pixels.shape[:2]
    if (height, width) != (side, side):
        shrinks = height * width > side * side
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        pixels = np.asarray(cv2.resize(pixels, (side, side), interpolation=method))
    return as_rgb(pixels)
