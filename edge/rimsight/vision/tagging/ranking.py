"""The paper's ranking model: MIMLfast (Huang, Gao and Zhou, 2014), on a picture as a bag of regions."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel
from rimsight.vision.tagging.appearance import Parts
from rimsight.vision.tagging.space import Space

SUB_CONCEPTS = 5
_LEAST_REGION = 0.02  # of the picture


@kernel("Tuple((f4, i8, i8))(f4[:, ::1], f4[:, ::1])")
def key_instance(bag: Floats, concepts: Floats) -> tuple[np.float32, int, int]:
    """A tag's score, the greatest of concepts[k] . bag[i], with that i and k."""
    best, instance, concept = np.float32(-np.inf), 0, 0
    for i in range(bag.shape[0]):
        for k in range(concepts.shape[0]):
            score = np.float32(0)
            for axis in range(bag.shape[1]):
                score += bag[i, axis] * concepts[k, axis]
            if score > best:
                best, instance, concept = score, i, k
    return best, instance, concept


@kernel("f4[::1](f4[:, ::1], f4[:, :, ::1])")
def lead_over_dummy(bag: Floats, weights: Floats) -> Floats:
    scores = np.empty(len(weights), np.float32)
    for label in range(len(weights)):
        scores[label] = key_instance(bag, weights[label])[0]
    return np.asarray(scores[:-1] - scores[-1])


def bag_of(regions: Parts, space: Space) -> Floats:
    """The regions that can be seen. A last coordinate of 1 gives each sub-concept a bias."""
    points = space(regions.vectors[regions.shown >= min(_LEAST_REGION, regions.shown.max())])
    return np.hstack([points, np.ones((len(points), 1), np.float32)])


@dataclass(frozen=True)
class Ranking:
    space: Space
    weights: Floats  # [tags + 1, SUB_CONCEPTS, k + 1]. The last label is the dummy

    def __call__(self, regions: Parts) -> Floats:
        return lead_over_dummy(bag_of(regions, self.space), self.weights)
