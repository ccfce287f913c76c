"""What each region of a picture looks like, from its visible pixels alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats, Visible
from rimsight.vision.covariance import log_euclidean, region_covariances
from rimsight.vision.frames import as_rgb
from rimsight.vision.jit import kernel
from rimsight.vision.planes import COLOURS, pyramid
from rimsight.vision.segmentation import DeepPixels, Labels, eight_bit, without_hidden

HSV_BINS = 256  # 16 hues x 4 saturations x 4 values
# About the variance of rounding to 8 bits, with white at 1. Anything finer counts as flat.
RIDGE = 1e-6


@dataclass(frozen=True)
class RegionFeatures:
    """A row for each region. One with a `share` of 0 reads as flat, with an empty histogram."""

    covariance: Floats  # [count, 108]: the log-Euclidean vector of each pyramid level
    hsv: Floats  # [count, 256]: sums to 1
    texture: Floats  # [count, 15]: the logarithm of each derivative's mean magnitude at each level
    share: Floats  # [count]: the region's visible pixels, as a share of the whole picture


def describe_regions(
    pixels: DeepPixels, visible: Visible | None, labels: Labels, count: int
) -> RegionFeatures:
    """Pixels that `visible` hides, or that are labelled HIDDEN, have no influence."""
    labels = without_hidden(labels, visible)
    covariance, texture = covariance_and_texture(pixels, labels, count)
    hsv = cv2.cvtColor(as_rgb(eight_bit(pixels)), cv2.COLOR_RGB2HSV_FULL)
    histograms = _hsv_counts(np.asarray(hsv, np.uint8), labels, count)
    sizes = histograms.sum(axis=1)
    return RegionFeatures(
        covariance=covariance,
        hsv=(histograms / np.maximum(sizes, 1)[:, np.newaxis]).astype(np.float32),
        texture=texture,
        share=(sizes / labels.size).astype(np.float32),
    )


def covariance_and_texture(pixels: DeepPixels, labels: Labels, count: int) -> tuple[Floats, Floats]:
    """The two fields of `RegionFeatures` that come from the pyramid."""
    levels = [region_covariances(planes, usable, count) for planes, usable in pyramid(pixels, labels)]
    covariances, means = (np.stack(each, axis=1) for each in zip(*levels, strict=True))
    texture = np.log(means[..., COLOURS:] + np.sqrt(RIDGE)).astype(np.float32)
    return log_euclidean(covariances, RIDGE).reshape(count, -1), texture.reshape(count, -1)


@kernel("i8[:, ::1](u1[:, :, ::1], i4[:, ::1], i8)")
def _hsv_counts(hsv: NDArray[np.uint8], labels: Labels, count: int) -> NDArray[np.int64]:
    counts = np.zeros((count, HSV_BINS), np.int64)
    for y in range(hsv.shape[0]):
        for x in range(hsv.shape[1]):
            if 0 <= labels[y, x] < count:
                hue, saturation, value = hsv[y, x, 0] >> 4, hsv[y, x, 1] >> 6, hsv[y, x, 2] >> 6
                counts[labels[y, x], 16 * hue + 4 * saturation + value] += 1
    return counts
