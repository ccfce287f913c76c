"""Kernel ridge regression from the whole picture to its tags."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.embedding import project
from rimsight.vision.tagging.space import Space

_SHARPNESS = 2.0
_FADING = 0.4  # a partly hidden picture is less like any other, which would shrink every estimate


def likeness(cosines: Floats) -> Floats:
    """The Gaussian kernel, between unit vectors."""
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)))


@dataclass(frozen=True)
class Regression:
    space: Space
    gallery: Floats  # [pictures, k]
    weights: Floats  # [tags, pictures]
    usual: Floats  # [tags]: the answer for a picture that is like no other
    drift: Floats  # [d]: how a picture's vector moves, on average, with the share of it that is hidden

    def __call__(self, whole: Floats, hidden: float) -> Floats:
        cosines = project(self.space((whole - hidden * self.drift)[np.newaxis])[0], self.gallery)
        return project(likeness(cosines), self.weights) * np.float32(1 + _FADING * hidden) + self.usual
