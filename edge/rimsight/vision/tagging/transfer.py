"""The paper's transfer of tags from the pictures whose blocks are nearest, position by position."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats
from rimsight.vision.embedding import project
from rimsight.vision.tagging.appearance import Parts
from rimsight.vision.tagging.space import Space

_NEIGHBOURS = 32
_SHARPNESS = 12.0  # between unit vectors, exp(s cosine) is a Gaussian kernel on distance


@dataclass(frozen=True)
class Transfer:
    space: Space
    gallery: Floats  # [positions, pictures, k]; 0 for a hidden block
    has: NDArray[np.bool_]  # [pictures, tags]

    def __call__(self, blocks: Parts, left_out: NDArray[np.bool_] | None = None) -> Floats:
        """Each tag's share of the votes. A block votes as strongly as it is visible."""
        points = self.space(blocks.vectors)
        votes = np.zeros(self.has.shape[1], np.float32)
        count = min(_NEIGHBOURS, len(self.has))
        for position in np.flatnonzero(blocks.shown):
            cosines = project(points[position], self.gallery[position])
            if left_out is not None:
                cosines[left_out] = -np.inf
            nearest = np.argpartition(cosines, -count)[-count:]
            weights = np.exp(_SHARPNESS * cosines[nearest])
            votes += blocks.shown[position] / weights.sum() * np.einsum("n,nt->t", weights, self.has[nearest])
        return np.asarray(votes / max(float(blocks.shown.sum()), 1e-9))
