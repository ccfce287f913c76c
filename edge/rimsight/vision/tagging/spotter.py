"""Tags that rest on a small part of a picture, such as a pinhole in a whole frame."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.space import products

STRONGEST = 3


@dataclass(frozen=True)
class Spotter:
    weights: Floats  # [tags, c]
    bias: Floats  # [tags]

    def __call__(self, cells: Floats) -> Floats:
        """Each tag's logit: the mean over its strongest cells."""
        logits = np.sort(products(self.weights, cells), axis=1)
        return np.asarray(logits[:, -STRONGEST:].mean(axis=1) + self.bias)
