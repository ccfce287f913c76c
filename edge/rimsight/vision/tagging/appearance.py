"""What the taggers are shown of a picture: the whole, its blocks, its regions and its fine cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.embedding import unit
from rimsight.vision.jit import kernel
from rimsight.vision.region_features import describe_regions
from rimsight.vision.segmentation import Labels, grid_blocks, segment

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
    regions: Parts | None  # which follow the picture's edges
    cells: Floats | None  # [cells, c]: each visible 16 x 16 pixels, at about full resolution
    views: tuple[int, ...]  # the lengths that make up d: the network's maps, then the paper's two

    @property
    def hidden(self) -> float:
        return max(1 - float(self.blocks.shown.sum()), 0.0)


def appearance_of(
    pixels: Pixels, visible: Visible | None, maps: Sequence[Floats], cells: Floats | None, segmented: bool
) -> Appearance:
    """`maps` are [height, width, channels], and may be none."""
    blocks, shown = _views(pixels, visible, maps, grid_blocks(pixels.shape, visible, ACROSS))
    weights = shown / max(float(shown.sum()), 1e-9)
    whole = _joined([np.einsum("p,pd->d", weights, view) for view in blocks])
    regions = None
    if segmented:
        views, shares = _views(pixels, visible, maps, segment(pixels, visible, ACROSS))
        regions = Parts(_joined(views), shares)
    return Appearance(whole, Parts(_joined(blocks), shown), regions, cells, tuple(v.shape[1] for v in blocks))


def visible_cells(maps: Sequence[Floats], visible: Visible | None) -> Floats:
    """Joins a map to one of half its size. The maximum keeps a pinhole that a mean would dilute."""
    fine, coarse = maps
    rows = np.maximum(fine[::2], fine[1::2])
    cells = np.concatenate([np.maximum(rows[:, ::2], rows[:, 1::2]), coarse], axis=2)
    if visible is None:
        return cells.reshape(-1, cells.shape[2])
    shares = cv2.resize(visible.astype(np.float32), coarse.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cells[shares >= min(0.5, float(shares.max()))])


def _views(
    pixels: Pixels, visible: Visible | None, maps: Sequence[Floats], labels: Labels
) -> tuple[list[Floats], Floats]:
    found = describe_regions(pixels, visible, labels, PARTS)
    pooled = [_means_by_label(each, labels, PARTS) for each in maps]
    return [*pooled, np.hstack([found.covariance, found.texture]), found.hsv], found.share


def _joined(views: Sequence[Floats]) -> Floats:
    """Roots keep a few strong channels from deciding a distance, and make a histogram's Hellinger's."""
    *pooled, covariance, hsv = views
    roots = [unit(np.copysign(np.sqrt(np.abs(view)), view)) for view in pooled]
    return np.concatenate([*roots, covariance, np.sqrt(hsv)], axis=-1)


@kernel("f4[:, ::1](f4[:, :, ::1], i4[:, ::1], i8)")
def _means_by_label(feature_map: Floats, labels: Labels, count: int) -> Floats:
    height, width, channels = feature_map.shape
    columns = np.arange(labels.shape[1]) * width // labels.shape[1]
    overlap = np.zeros((count, height, width), np.float32)
    for y in range(labels.shape[0]):
        row = y * height // labels.shape[0]
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                overlap[labels[y, x], row, columns[x]] += 1
    means = np.zeros((count, channels), np.float32)
    for part in range(count):
        size = overlap[part].sum()
        for y in range(height):
            for x in range(width):
                if overlap[part, y, x] > 0:
                    weight = overlap[part, y, x] / size
                    for channel in range(channels):
                        means[part, channel] += weight * feature_map[y, x, channel]
    return means
