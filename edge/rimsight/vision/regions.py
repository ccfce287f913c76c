"""From a heat map to defects' regions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.frames import CELL

Box = tuple[int, int, int, int]  # x, y, width, height
Outline = tuple[tuple[int, int], ...]

COLD = -30.0  # the heat of what is not inspected
_JOIN = np.ones((3, 3), np.uint8)  # parts that lie this close, in cells, are one defect
_FAINT = -3.0, -2.0  # logits of a 5% and a 12% chance; a higher edge cuts large, faint defects short
_OUTLINE_TOLERANCE = 0.006  # of the outline's length
_MOST_CROP_SIDE = 256
_CONTEXT = 1.3  # a crop's side, as a multiple of the region's longer one


@dataclass(frozen=True)
class Region:
    """In the frame's own pixels."""

    box: Box
    outline: Outline
    area: int
    extent: int  # the area of all that may belong to it, however faint
    peak: float


def find_regions(
    heat: Floats, threshold: float, size: tuple[int, int], most: int
) -> tuple[list[Region], int]:
    """The strongest `most` regions whose peak reaches the threshold, and how many there are in all.

    `heat` holds logits, and `size` is the frame's width and height. A region spreads from its peak to where
    a defect is no longer more likely than not.
    """
    seeds = heat >= threshold
    if not seeds.any():
        return [], 0
    edge = min(0.0, threshold - 1)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(_joined(heat > edge))
    owners = labels[seeds].astype(np.int64)
    peaks = np.full(count, -np.inf)
    np.maximum.at(peaks, owners, heat[seeds])
    extents = np.zeros(count)
    extents[owners] = _cells_around(seeds, heat > min(_faint(heat), edge)) * np.prod(size) / heat.size
    found = np.argsort(-peaks, kind="stable")[: np.isfinite(peaks).sum()]
    stretch = np.array(size) / (CELL * np.array(heat.shape[::-1]))
    regions = []
    for label in found[:most]:
        x, y, width, height = stats[label, :4]
        window = np.s_[y : y + height, x : x + width]
        # Clipped, so that a steep peak and its steep ground meet halfway between their cells.
        own = np.where(labels[window] == label, np.clip(heat[window] - edge, -3, 3), np.float32(-3))
        box, outline, area = _traced(own, CELL * np.array([x, y]), stretch, size)
        regions.append(Region(box, outline, area, max(round(extents[label]), area), float(peaks[label])))
    return regions, len(found)


def _faint(heat: Floats) -> float:
    """Clear of the frame's usual heat, or a model that doubts every surface would make each defect huge."""
    return float(np.clip(np.median(heat[heat > COLD]) + 1, *_FAINT))


def _joined(cells: NDArray[np.bool_]) -> Pixels:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), _JOIN))


def _cells_around(seeds: NDArray[np.bool_], warm: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each seed, how many `warm` cells are connected to it."""
    labels = np.asarray(cv2.connectedComponents(_joined(warm))[1], np.int32)
    return np.bincount(labels[warm])[labels[seeds]]


def _traced(
    excess: Floats, corner: np.ndarray, stretch: np.ndarray, size: tuple[int, int]
) -> tuple[Box, Outline, int]:
    fine = cv2.resize(excess, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_LINEAR)
    inside = (fine >= min(0, fine.max() - 0.75)).astype(np.uint8)
    contours = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(inside, contours, -1, 1, cv2.FILLED)
    contour = contours[0] if len(contours) == 1 else cv2.convexHull(np.concatenate(contours))
    corners = cv2.approxPolyDP(contour, _OUTLINE_TOLERANCE * cv2.arcLength(contour, True), True)[:, 0]
    outline = np.minimum((corners + corner + 0.5) * stretch, np.array(size) - 1).astype(int)
    x, y, width, height = cv2.boundingRect(inside)
    left, top = np.floor((corner + np.array([x, y])) * stretch).astype(int).tolist()
    right, bottom = (
        np.minimum(np.ceil((corner + np.array([x + width, y + height])) * stretch), size).astype(int).tolist()
    )
    area = max(round(cv2.countNonZero(inside) * stretch.prod()), 1)
    return (left, top, right - left, bottom - top), tuple(map(tuple, outline.tolist())), area


def crop_around(pixels: Pixels, box: Box, least_side: float) -> Pixels:
    """What the recogniser is shown: a square centred on the box.

    Beyond the frame it is black, which tells a defect at the part's edge from one in its middle.
    """
    side = round(max(_CONTEXT * max(box[2:]), least_side))
    frame = np.array(pixels.shape[1::-1])
    corner = np.clip(np.array(box[:2]) + np.array(box[2:]) // 2, 0, frame - 1) - side // 2
    start, end = np.maximum(corner, 0), np.minimum(corner + side, frame)
    inside = pixels[start[1] : end[1], start[0] : end[0]]
    # Shrunk first, or the square around a long thin defect could be larger than the frame.
    shrink = min(_MOST_CROP_SIDE / side, 1)
    (left, top), (right, bottom) = (
        np.round(shrink * gap).astype(int) for gap in (start - corner, corner + side - end)
    )
    size = np.maximum(np.round(shrink * (end - start)), 1).astype(int)
    inside = np.asarray(cv2.resize(inside, size.tolist(), interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_CONSTANT))
