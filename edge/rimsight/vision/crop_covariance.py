"""A crop's covariance features, as the recogniser takes them beside the backbone's."""

import cv2
import numpy as np

from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.planes import COLOURS, DEPTH, LEVELS
from rimsight.vision.region_features import covariance_and_texture
from rimsight.vision.segmentation import DeepPixels, without_hidden

LENGTH = LEVELS * (DEPTH * (DEPTH + 1) // 2 + DEPTH - COLOURS)

_CONTRAST = 0.1  # of white, so that five deviations either way fit
_CONTRAST_FLOOR = 5.0  # grey levels; keeps the noise of a blank picture from being blown up
# Logarithms are large beside pooled activations, and would hide a faulty graph from the golden check.
_SCALE = np.float32(0.125)


def crop_covariance(pixels: Pixels, visible: Visible | None) -> Floats:
    """[LENGTH]. The crop is one region, since a defect may lie anywhere in it."""
    whole = without_hidden(np.zeros(pixels.shape[:2], np.int32), visible)
    return _SCALE * np.concatenate(covariance_and_texture(_at_even_contrast(pixels, visible), whole, 1), None)


def _at_even_contrast(pixels: Pixels, visible: Visible | None) -> DeepPixels:
    """Otherwise a dimmer lamp would read as another texture. 16 bits, so that no levels merge."""
    means, deviations = cv2.meanStdDev(pixels, mask=None if visible is None else visible.astype(np.uint8))
    mean = means.sum() / len(means)
    contrast = np.sqrt((deviations**2 + (means - mean) ** 2).sum() / len(means)) + _CONTRAST_FLOOR
    evened = (0.5 + (np.arange(256) - mean) * _CONTRAST / contrast).clip(0, 1)
    return np.asarray(cv2.LUT(pixels, (65535 * evened).astype(np.uint16)), np.uint16)
