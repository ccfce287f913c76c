"""From feature maps to one vector."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.jit import kernel

Pooling = Literal["mean", "moments"]


@kernel("f4[:, ::1](f4[:, :, ::1])")
def channel_moments(feature_map: Floats) -> Floats:
    """Each channel's mean and deviation: [height, width, channels] to [2, channels]."""
    height, width, channels = feature_map.shape
    total = np.zeros(channels, np.float32)
    squares = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            for channel in range(channels):
                value = feature_map[y, x, channel]
                total[channel] += value
                squares[channel] += value * value
    moments = np.empty((2, channels), np.float32)
    for channel in range(channels):
        mean = total[channel] / (height * width)
        moments[0, channel] = mean
        moments[1, channel] = np.sqrt(max(squares[channel] / (height * width) - mean * mean, 0))
    return moments


def pool(feature_maps: Sequence[Floats], pooling: Pooling) -> Floats:
    """`mean` is the paper's. `moments` adds deviations for texture, and takes roots to tame outliers."""
    moments = np.concatenate([channel_moments(feature_map) for feature_map in feature_maps], axis=1)
    if pooling == "mean":
        return np.asarray(moments[0])
    return np.asarray(np.copysign(np.sqrt(np.abs(moments)), moments).ravel())
