"""Region covariance (Tuzel, Porikli and Meer, 2006) for regions of any shape."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel
from rimsight.vision.lanes import WIDTH, add, add_product, load, prefetch, repeat, run_length, store, total
from rimsight.vision.segmentation import Labels

Doubles = NDArray[np.float64]

# Pixels summed in float32 at a time: enough to vectorise well, few enough to stay accurate and in cache.
_BATCH = 512
_ROOM = _BATCH + 2 * WIDTH  # the last run and the zeros after it may overshoot
_AHEAD = 256  # pixels
_TILE = 3  # planes. 3 x 3 products, 3 sums and their operands fill the 16 registers of AVX2


@kernel("void(f4[:, ::1], i8, f4[::1], f4[:, ::1])")
def _sum_products(batch: Floats, size: int, sums: Floats, products: Floats) -> None:
    """Of the first `size` columns: each row's sum, and the upper triangle of batch @ batch.T."""
    zero = repeat(np.float32(0))
    for i in range(len(batch)):
        store(batch, i * _ROOM + size, zero)
    for i in range(0, len(batch), _TILE):
        for j in range(i, len(batch), _TILE):
            ax = ay = az = bx = by = bz = cx = cy = cz = sum_a = sum_b = sum_c = zero
            for n in range(0, size, WIDTH):
                row, column = i * _ROOM + n, j * _ROOM + n
                x, y, z = load(batch, column), load(batch, column + _ROOM), load(batch, column + 2 * _ROOM)
                a = load(batch, row)
                ax, ay, az = add_product(ax, a, x), add_product(ay, a, y), add_product(az, a, z)
                sum_a = add(sum_a, a)
                b = load(batch, row + _ROOM)
                bx, by, bz = add_product(bx, b, x), add_product(by, b, y), add_product(bz, b, z)
                sum_b = add(sum_b, b)
                c = load(batch, row + 2 * _ROOM)
                cx, cy, cz = add_product(cx, c, x), add_product(cy, c, y), add_product(cz, c, z)
                sum_c = add(sum_c, c)
            sums[i], sums[i + 1], sums[i + 2] = total(sum_a), total(sum_b), total(sum_c)
            for k, (x, y, z) in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz)), i):
                products[k, j], products[k, j + 1], products[k, j + 2] = total(x), total(y), total(z)


@kernel("void(f4[:, ::1], i8, i8, f4[::1], f8[::1], f8[:, ::1], f4[:, ::1])")
def _merge(
    batch: Floats, size: int, before: int, shift: Floats, mean: Doubles, scatter: Doubles, spare: Floats
) -> None:
    """Chan's update of the mean and upper scatter matrix of `before` pixels, by `size` shifted ones."""
    sums, products = spare[-1], spare[:-1]
    _sum_products(batch, size, sums, products)
    each, weight = 1 / size, size / (before + size)
    for i in range(len(mean)):
        step = shift[i] - mean[i] + sums[i] * each
        for j in range(i, len(mean)):
            between = before * weight * step * (shift[j] - mean[j] + sums[j] * each)
            scatter[i, j] += products[i, j] - sums[i] * each * sums[j] + between
        mean[i] += step * weight
        shift[i] = mean[i]


@kernel("Tuple((f8[:, :, ::1], f8[:, ::1]))(f4[:, :, ::1], i4[:, ::1], i8)")
def region_covariances(planes: Floats, labels: Labels, count: int) -> tuple[Doubles, Doubles]:
    """Planes [d, height, width] to each region's covariance [count, d, d] and mean [count, d].

    C = sum((z - mean)(z - mean)') / n over the region's n pixels; an empty region gives zeros. Pixels with a
    label outside 0 to count - 1 have no influence.
    """
    depth, area = len(planes), labels.size
    if planes.shape[1:] != labels.shape:
        raise ValueError("The planes and the labels differ in size.")
    values, owners = planes.reshape(depth, area), labels.reshape(area)
    scatter, means = np.zeros((count, depth, depth)), np.zeros((count, depth))
    merged, waiting = np.zeros(count, np.int64), np.zeros(count, np.int64)
    # Runs of one label are gathered into batches, so that ragged regions vectorise as well as wide ones.
    rows = -(-depth // _TILE) * _TILE
    batches, spare = np.empty((count, rows, _ROOM), np.float32), np.empty((rows + 1, rows), np.float32)
    batches[:, depth:] = 0
    # Taken off each value, since the squares of bright ones would drown a small variance: at first one of
    # the region's pixels, and then its mean so far.
    shifts = np.empty((count, depth), np.float32)

    def merge(n: int) -> None:
        _merge(batches[n], waiting[n], merged[n], shifts[n], means[n], scatter[n], spare)
        merged[n] += waiting[n]
        waiting[n] = 0

    start = 0
    while start < area:
        region = owners[start]
        wide = start + WIDTH <= area
        run = run_length(owners, start) if wide else 1
        if 0 <= region < count:
            held = waiting[region]
            if held + merged[region] == 0:
                for i in range(depth):
                    shifts[region, i] = values[i, start]
            for i in range(depth):
                if wide:  # what is copied past the run's end is overwritten before it is used
                    prefetch(values, i * area + start + _AHEAD)
                    shifted = add(load(values, i * area + start), repeat(-shifts[region, i]))
                    store(batches, (region * rows + i) * _ROOM + held, shifted)
                else:
                    batches[region, i, held] = values[i, start] - shifts[region, i]
            waiting[region] = held + run
            if held + run >= _BATCH:
                merge(region)
        start += run
    for region in range(count):
        if waiting[region]:
            merge(region)
        for i in range(depth):
            for j in range(i, depth):
                scatter[region, i, j] /= max(merged[region], 1)
                scatter[region, j, i] = scatter[region, i, j]
    return scatter, means


def log_euclidean(covariances: Doubles, ridge: float) -> Floats:
    """[..., d, d] to [..., d(d + 1) / 2]: the upper triangle of log(C + ridge I) (Arsigny et al., 2006).

    Entries off the diagonal are scaled by sqrt(2), so that the distance between two vectors is the Frobenius
    distance between the logarithms. The ridge keeps flat and grey regions finite.
    """
    values, vectors = np.linalg.eigh(covariances)
    logarithm = (vectors * np.log(np.maximum(values, 0) + ridge)[..., np.newaxis, :]) @ vectors.mT
    rows, columns, weights = _upper_triangle(covariances.shape[-1])
    return np.asarray(logarithm[..., rows, columns] * weights, np.float32)


@cache
def _upper_triangle(side: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Doubles]:
    rows, columns = np.triu_indices(side)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))
