"""Letting a row win a region that lies within a seen class's gate.

A frame model learns from few defects, each found in varying parts, so its gate is too wide to keep new
types out.
"""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats

TRAIT_WEIGHT = 0.3  # traits are read less surely than likeness to examples


def row_claim(distance: float, traits: Floats, own_traits: Floats, prototypes: Floats) -> float:
    """Grows with the distance from a class's examples, and as traits [m] leave its own for a row's [u, m]."""
    to_own, to_row = np.linalg.norm(traits - own_traits), np.linalg.norm(traits - prototypes, axis=1).min()
    return float(np.log(distance + 1e-6) + TRAIT_WEIGHT * np.log((to_own + 1e-6) / (to_row + 1e-6)))


@dataclass(frozen=True)
class Contest:
    class_traits: Floats  # [classes, m]: the mean of each class's examples
    limit: float  # a row wins with a claim above this

    def lost(self, nearest: int, distance: float, traits: Floats, prototypes: Floats) -> bool:
        """Whether the nearest class, at this distance in units of the gate, loses to one of the rows."""
        return row_claim(distance, traits, self.class_traits[nearest], prototypes) > self.limit
