"""Random draws for synthetic pictures."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from rimsight.vision.arrays import Floats


def between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform."""
    return low * math.exp(rng.random() * math.log(high / low))


def noise(rng: Generator, side: int, width: float, height: float | None = None) -> Floats:
    """A square of unit noise whose grains are about width x height pixels."""
    cells = rng.standard_normal(
        (max(2, int(side / (height or width))), max(2, int(side / width))), np.float32
    )
    return np.asarray(cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC))
