"""Finding repeated shots of one part, so that they stay on one side of a split."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import squareform

from rimsight.vision.arrays import Floats, Indices, Pixels
from rimsight.vision.embedding import unit
from rimsight.vision.frames import as_grey

_SIDE = 40
_SAME_PART = 0.35  # mean cosine. Joining two parts costs little, and splitting one flatters the threshold
_USUAL_SHOTS = 16  # a larger group is more likely many parts in one pose, unless it is this alike:
_SAME_SHOT = 0.9


def part_numbers(frames: Sequence[Pixels]) -> Indices:
    """The same number for frames that show the same fine marks, whatever their exposure."""
    if len(frames) < 2:
        return np.zeros(len(frames), np.int64)
    marks = np.stack([_marks(frame) for frame in frames])
    # What all frames share is the shape of the part.
    marks = unit(marks - marks.mean(axis=0))
    unlikeness = squareform(np.maximum(1 - marks @ marks.T, 0), checks=False)
    parts = np.zeros(len(frames), np.int64)
    branches = [to_tree(linkage(unlikeness, "average"))]
    while branches:
        branch = branches.pop()
        if 1 - branch.dist >= (_SAME_PART if branch.count <= _USUAL_SHOTS else _SAME_SHOT):
            parts[branch.pre_order()] = branch.id
        else:
            branches += [branch.left, branch.right]
    return parts


def _marks(frame: Pixels) -> Floats:
    small = cv2.resize(as_grey(frame), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    shade = np.log(small.astype(np.float32) + 8)
    detail = shade - cv2.GaussianBlur(shade, (0, 0), 1.5)
    # Squashed, so that many faint marks outweigh a few strong edges, which all parts share.
    return unit(np.tanh(detail / (np.median(np.abs(detail)) + 1e-4) / 2).ravel())
