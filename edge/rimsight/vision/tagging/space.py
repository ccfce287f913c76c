"""A short vector of length 1 for a long one, so that thousands of pictures compare quickly."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.embedding import unit
from rimsight.vision.jit import kernel


@kernel("f4[:, ::1](f4[:, ::1], f4[:, ::1])")
def products(vectors: Floats, axes: Floats) -> Floats:
    """vectors [n, d] times the transpose of axes [k, d], without waking BLAS's threads."""
    found = np.empty((len(vectors), len(axes)), np.float32)
    for axis in range(len(axes)):
        for row in range(len(vectors)):
            total = np.float32(0)
            for column in range(axes.shape[1]):
                total += axes[axis, column] * vectors[row, column]
            found[row, axis] = total
    return found


@dataclass(frozen=True)
class Space:
    centre: Floats  # [d]
    axes: Floats  # [k, d]

    def __call__(self, vectors: Floats) -> Floats:
        """[n, d] to [n, k]."""
        return unit(products(vectors - self.centre, self.axes))
