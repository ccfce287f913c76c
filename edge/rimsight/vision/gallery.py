"""Naming by example."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.embedding import Embedding
from rimsight.vision.nearest import nearest_per_class


@dataclass(frozen=True)
class Gallery:
    embedding: Embedding
    references: Floats  # [n, k + 1], one for each example
    classes: Indices  # [n]
    scales: Floats  # [n], which even out tight and loose classes

    def distances(self, features: Floats, class_count: int) -> tuple[Floats, Indices]:
        """For each class, the calibrated distance to its nearest example, and that example's row."""
        return nearest_per_class(
            self.embedding(features), self.references, self.classes, self.scales, class_count
        )


def match_cues(nearest: Floats, second: Floats) -> Floats:
    """What confidence is regressed on, as [..., 3]: a constant, remoteness, and the lead over the runner-up.

    Both distances are in units of the gate.
    """
    nearest = np.minimum(np.maximum(nearest, 0.1), 10)
    lead = np.minimum(np.maximum(second / nearest, 1), 3)
    return np.array([np.ones_like(nearest), np.log(nearest), np.log(lead)], np.float32).T
