"""Region covariance (Tuzel, Porikli and Meer, 2006) for regions of any shape."""

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel
from rimsight.vision.segmentation import Labels

Doubles = NDArray[np.float64]

# Pixels summed in float32 at a time: enough to vectorise well, few enough to stay accurate and in cache.
_BATCH = 256


@kernel("void(f4[:, ::1], i8, i8, f8[::1], f8[:, ::1], f8[:, ::1])")
def _merge(batch: Floats, size: int, before: int, mean: Doubles, scatter: Doubles, spare: Doubles) -> None:
    """Chan's update of a mean and an upper scatter matrix of `before` pixels, by the batch's first `size`."""
    depth = len(batch)
    residue, step = spare[0], spare[1]
    for i in range(depth):
        values = batch[i]
        total = np.float32(0)
        for n in range(size):
            total += values[n]
        # Centred first, since the squares of bright values would drown a small variance.
        centre = total / np.float32(size)
        for n in range(size):
            values[n] -= centre
        total = np.float32(0)
        for n in range(size):
            total += values[n]
        residue[i] = total / size
        step[i] = centre + residue[i] - mean[i]
    weight = size / (before + size)
    for i in range(depth):
        mean[i] += step[i] * weight
        for j in range(i, depth):
            product = np.float32(0)
            for n in range(size):
                product += batch[i, n] * batch[j, n]
            scatter[i, j] += product - size * residue[i] * residue[j] + before * weight * step[i] * step[j]


@kernel("Tuple((f8[:, :, ::1], f8[:, ::1]))(f4[:, :, ::1], i4[:, ::1], i8)")
def region_covariances(planes: Floats, labels: Labels, count: int) -> tuple[Doubles, Doubles]:
    """Planes [d, height, width] to each region's covariance [count, d, d] and mean [count, d].

    C = sum((z - mean)(z - mean)') / n over the region's n pixels; an empty region gives zeros. Pixels with a
    label outside 0 to count - 1 are never read.
    """
    depth = len(planes)
    if planes.shape[1:] != labels.shape:
        raise ValueError("The planes and the labels differ in size.")
    values, owners = planes.reshape(depth, labels.size), labels.reshape(labels.size)
    scatter, means = np.zeros((count, depth, depth)), np.zeros((count, depth))
    merged, waiting = np.zeros(count, np.int64), np.zeros(count, np.int64)
    # Runs of one label are gathered into batches, so that ragged regions vectorise as well as wide ones.
    batches = np.empty((count, depth, _BATCH), np.float32)
    spare = np.empty((2, depth))
    start = 0
    while start < len(owners):
        region = owners[start]
        if not 0 <= region < count:
            start += 1
            continue
        held = waiting[region]
        ahead = owners[start : start + _BATCH - held]
        run = 1
        while run < len(ahead) and ahead[run] == region:
            run += 1
        # Unsigned, so that numba leaves out its check for negative indices, which stops vectorising.
        source, target = np.uint64(start), np.uint64(held)
        for i in range(depth):
            for n in range(np.uint64(run)):
                batches[region, i, target + np.uint64(n)] = values[i, source + np.uint64(n)]
        start += run
        waiting[region] = (held + run) % _BATCH
        if waiting[region] == 0:
            _merge(batches[region], _BATCH, merged[region], means[region], scatter[region], spare)
            merged[region] += _BATCH
    for region in range(count):
        if waiting[region]:
            _merge(batches[region], waiting[region], merged[region], means[region], scatter[region], spare)
        for i in range(depth):
            for j in range(i, depth):
                scatter[region, i, j] /= max(merged[region] + waiting[region], 1)
                scatter[region, j, i] = scatter[region, i, j]
    return scatter, means


def log_euclidean(covariances: Doubles, ridge: float) -> Floats:
    """[..., d, d] to [..., d(d + 1) / 2]: the upper triangle of log(C + ridge I) (Arsigny et al., 2006).

    Entries off the diagonal are scaled by sqrt(2), so that the distance between two vectors is the Frobenius
    distance between the logarithms. The ridge keeps flat and grey regions finite.
    """
    values, vectors = np.linalg.eigh(covariances)
    logarithm = (vectors * np.log(np.maximum(values, 0) + ridge)[..., np.newaxis, :]) @ vectors.mT
    rows, columns = np.triu_indices(covariances.shape[-1])
    return np.asarray(logarithm[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2)), np.float32)
