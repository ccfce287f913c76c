"""From feature maps to one vector."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from rimsight.vision.arrays import Floats, Pooling, Visible
from rimsight.vision.jit import kernel

_CENTRE_WIDTH = 0.15  # the deviation of `centred`'s Gaussian, as a share of the side


@kernel("f4[:, ::1](f4[:, :, ::1], f4[:, ::1])")
def channel_moments(feature_map: Floats, weights: Floats) -> Floats:
    """Each channel's weighted mean and deviation: [height, width, channels] to [2, channels]."""
    height, width, channels = feature_map.shape
    total = np.zeros(channels, np.float32)
    squares = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            weight = weights[y, x]
            for channel in range(channels):
                value = feature_map[y, x, channel]
                total[channel] += weight * value
                squares[channel] += weight * value * value
    count = np.float64(weights.sum())
    moments = np.empty((2, channels), np.float32)
    for channel in range(channels):
        mean = total[channel] / count
        moments[0, channel] = mean
        moments[1, channel] = np.sqrt(max(squares[channel] / count - mean * mean, 0))
    return moments


@cache
def _weights(height: int, width: int, pooling: Pooling) -> Floats:
    if pooling != "centred":
        return np.ones((height, width), np.float32)
    down, across = ((np.arange(side) + 0.5) / side - 0.5 for side in (height, width))
    return np.asarray(np.exp(-0.5 * np.add.outer(down**2, across**2) / _CENTRE_WIDTH**2), np.float32)


def _visible_weights(feature_map: Floats, pooling: Pooling, visible: Visible | None) -> Floats:
    height, width = feature_map.shape[:2]
    weights = _weights(height, width, pooling)
    if visible is None or not visible.any():
        return weights
    shown = cv2.resize(visible.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(weights * shown, np.float32)


def pool(feature_maps: Sequence[Floats], pooling: Pooling, visible: Visible | None = None) -> Floats:
    """`mean` is the paper's. `moments` adds deviations for texture, and takes roots to tame outliers.

    `centred` is `moments` for a region's crop, which has the defect in its middle and the part around it.
    Each cell counts by the share of it that is `visible`.
    """
    moments = np.hstack(
        [channel_moments(each, _visible_weights(each, pooling, visible)) for each in feature_maps]
    )
    if pooling == "mean":
        return np.asarray(moments[0])
    return np.asarray(np.copysign(np.sqrt(np.abs(moments)), moments).ravel())
