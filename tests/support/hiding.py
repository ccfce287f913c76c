"""Random masks that hide a given share of a picture. True is visible."""

import cv2
import numpy as np


def rectangle(shape, share, rng):
    height = round(shape[0] * share ** rng.uniform(0.2, 0.8))
    width = round(share * shape[0] * shape[1] / height)
    top, left = rng.integers(shape[0] - height + 1), rng.integers(shape[1] - width + 1)
    visible = np.ones(shape[:2], bool)
    visible[top : top + height, left : left + width] = False
    return visible


def blobs(shape, share, rng):
    """A few patches with curved edges: the low ground of a smooth random landscape."""
    ground = cv2.resize(rng.normal(size=(6, 6)), shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return ground >= np.quantile(ground, share)
