"""Region covariances beside pyRiemann's, on the same irregular regions, on one thread.

Each contender gets the same float32 planes and label picture. pyRiemann takes one region's samples at a time,
and picking them out is much of its cost. So it is timed three ways: with a mask for each region, which is the
plain way; with one sort, which is the fastest that we found; and on samples that are already picked out.
"""

import timeit

import cv2
import numpy as np
from pyriemann.estimation import Covariances
from threadpoolctl import threadpool_limits

from rimsight.vision.covariance import region_covariances
from rimsight.vision.segmentation import segment

DEPTH = 9
# Height, width, regions across, and timed calls.
SIZES = {"128 px": (128, 128, 3, 200), "1 MP": (1000, 1000, 8, 20), "20 MP": (3648, 5472, 8, 3)}


def gathered(planes, labels, count):
    # NumPy sorts 16-bit keys by radix, which is its fastest way.
    order = np.argsort(labels.astype(np.int16), axis=None, kind="stable")
    ends = np.cumsum(np.bincount(labels.ravel(), minlength=count))[:-1]
    return np.split(planes.reshape(len(planes), -1).take(order, axis=1), ends, axis=1)


def by_pyriemann(regions):
    estimator = Covariances("scm")
    return np.concatenate([estimator.transform(samples[np.newaxis]) for samples in regions])


def measure(height, width, across, calls):
    rng, count = np.random.default_rng(0), across**2
    scene = cv2.resize(rng.integers(256, size=(40, 40, 3), dtype=np.uint8), (width, height))
    labels, planes = segment(scene, None, across), rng.random((DEPTH, height, width), np.float32)
    regions = gathered(planes, labels, count)
    np.testing.assert_allclose(region_covariances(planes, labels, count)[0], by_pyriemann(regions), atol=1e-4)
    contenders = {
        "Rimsight": lambda: region_covariances(planes, labels, count),
        "pyRiemann by masks": lambda: by_pyriemann(planes[:, labels == region] for region in range(count)),
        "by a sort": lambda: by_pyriemann(gathered(planes, labels, count)),
        "already picked": lambda: by_pyriemann(regions),
    }
    # Taking turns evens out drift, and the least time is the one that other work disturbed least.
    with threadpool_limits(1):
        seconds = [[timeit.timeit(call, number=1) for call in contenders.values()] for _ in range(calls)]
    return dict(zip(contenders, 1000 * np.min(seconds, 0), strict=True))
