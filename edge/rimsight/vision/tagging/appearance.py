"""What the taggers are shown of a picture: the whole, its blocks, its regions and its fine cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.embedding import unit
from rimsight.vision.jit import kernel
from rimsight.vision.region_features import describe_regions
from rimsight.vision.segmentation import Labels

ACROSS = 3
PARTS = ACROSS**2


@dataclass(frozen=True)
class Parts:
    vectors: Floats  # [parts, d]
    shown: Floats  # [parts]: each one's visible pixels, as a share of the picture


@dataclass(frozen=True)
class Appearance:
    whole: Floats  # [d]
    blocks: Parts  # of a fixed grid, so that their positions compare between pictures
    regions: Parts  # which follow the picture's edges


def paper_parts(pixels: Pixels, visible: Visible | None, labels: Labels) -> Parts:
    """The root of a histogram makes its Euclidean distance Hellinger's."""
    found = describe_regions(pixels, visible, labels, PARTS)
    return Parts(np.hstack([found.covariance, found.texture, np.sqrt(found.hsv)]), found.share)


def network_parts(feature_map: Floats, labels: Labels) -> Parts:
    """The mean of a [height, width, channels] map over each part's visible pixels."""
    means, sizes = _means_by_label(feature_map, labels, PARTS)
    return Parts(means, sizes / np.float32(labels.size))


def overall(parts: Parts) -> Floats:
    return np.asarray(np.einsum("p,pd->d", parts.shown, parts.vectors) / max(float(parts.shown.sum()), 1e-9))


def network_whole(maps: Sequence[Floats], labels: Labels) -> Floats:
    """Roots keep a few strong channels from deciding a distance."""
    means = [overall(network_parts(each, labels)) for each in maps]
    return np.concatenate([unit(np.copysign(np.sqrt(np.abs(mean)), mean)) for mean in means])


@kernel("Tuple((f4[:, ::1], f4[::1]))(f4[:, :, ::1], i4[:, ::1], i8)")
def _means_by_label(feature_map: Floats, labels: Labels, count: int) -> tuple[Floats, Floats]:
    height, width, channels = feature_map.shape
    columns = np.arange(labels.shape[1]) * width // labels.shape[1]
    overlap = np.zeros((count, height, width), np.float32)
    for y in range(labels.shape[0]):
        row = y * height // labels.shape[0]
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                overlap[labels[y, x], row, columns[x]] += 1
    means, sizes = np.zeros((count, channels), np.float32), np.zeros(count, np.float32)
    for part in range(count):
        sizes[part] = overlap[part].sum()
        for y in range(height):
            for x in range(width):
                if overlap[part, y, x] > 0:
                    weight = overlap[part, y, x] / sizes[part]
                    for channel in range(channels):
                        means[part, channel] += weight * feature_map[y, x, channel]
    return means, sizes
