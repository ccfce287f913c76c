"""The space in which pictures are compared with examples."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel


@kernel("f4[::1](f4[::1], f4[:, ::1])")
def project(vector: Floats, axes: Floats) -> Floats:
    """axes [k, d] times vector [d]. BLAS would wake its own threads, which then fight the network's."""
    coordinates = np.empty(axes.shape[0], np.float32)
    for row in range(axes.shape[0]):
        total = np.float32(0)
        for column in range(axes.shape[1]):
            total += axes[row, column] * vector[column]
        coordinates[row] = total
    return coordinates


@dataclass(frozen=True)
class Embedding:
    """Whitens features by the variation within classes, and puts them on the unit sphere.

    The last coordinate is the length of whatever the k axes leave out. New kinds of defect show there.
    """

    centre: Floats  # [d]
    spread: Floats  # [d]
    axes: Floats  # [k, d], orthonormal
    gains: Floats  # [k + 1]

    def __call__(self, features: Floats) -> Floats:
        """[d] to [k + 1], or [n, d] to [n, k + 1]."""
        standard = (features - self.centre) / self.spread
        along = project(standard, self.axes) if standard.ndim == 1 else standard @ self.axes.T
        left_out = np.vecdot(standard, standard) - np.vecdot(along, along)
        point = np.concatenate([along, np.sqrt(np.maximum(left_out, 0))[..., np.newaxis]], axis=-1)
        return unit(point * self.gains)


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., np.newaxis]
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)), np.float32)
