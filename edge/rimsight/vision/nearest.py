"""Nearest-neighbour search."""

import numpy as np

from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.jit import kernel


@kernel("Tuple((f4[::1], i8[::1]))(f4[::1], f4[:, ::1], i8[::1], f4[::1], i8)")
def nearest_per_class(
    query: Floats, references: Floats, classes: Indices, scales: Floats, class_count: int
) -> tuple[Floats, Indices]:
    """Calibrated 1-NN: for each class c, the least of scales[i] * |query - references[i]| over its rows i.

    query is [d], references [n, d], classes and scales [n]. Returns that distance and its row for each
    class; a class with no reference gets infinity and -1. The argmin of the distances is the hub paper's
    equation 8 when the scale is gamma for seen classes and 1 for the rest.
    """
    distances = np.full(class_count, np.inf, np.float32)
    rows = np.full(class_count, -1, np.int64)
    for row in range(references.shape[0]):
        squared = np.float32(0)
        for axis in range(references.shape[1]):
            difference = query[axis] - references[row, axis]
            squared += difference * difference
        distance = scales[row] * np.sqrt(squared)
        if distance < distances[classes[row]]:
            distances[classes[row]] = distance
            rows[classes[row]] = row
    return distances, rows
