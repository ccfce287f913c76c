"""The hub paper's recogniser: 1-NN among one prototype for each class."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats, Visible
from rimsight.vision.naming import Basis, Naming
from rimsight.vision.nearest import nearest_per_class


@dataclass(frozen=True)
class PrototypeRecogniser:
    """Equation 8 of the paper. It has no `unknown`: every picture gets the nearest name."""

    labels: tuple[str, ...]
    bases: tuple[Basis, ...]
    feature_scale: float  # features are multiplied by this, as they were in training
    prototypes: Floats  # [classes, d]
    gamma: float  # multiplies distances to seen classes
    temperature: float  # of the softmax over distances that gives confidence

    def name(self, features: Floats, visible: Visible | None = None) -> Naming:
        """With no gate to widen, `visible` changes nothing."""
        count = len(self.labels)
        scales = np.array([self.gamma if basis == "seen" else 1 for basis in self.bases], np.float32)
        query = features * np.float32(self.feature_scale)
        distances, _ = nearest_per_class(query, self.prototypes, np.arange(count), scales, count)
        first, *others = np.argsort(distances, kind="stable")[:2]
        confidence = 1 / np.exp((distances[first] - distances) / self.temperature).sum()
        runner_up = self.labels[others[0]] if others else None
        return Naming(self.labels[first], self.bases[first], float(confidence), runner_up)
