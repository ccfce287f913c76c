"""Whether a found region is a true one. A box is x, y, width and height."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from rimsight_export.frames.labelled import TrueRegion

Box = tuple[int, int, int, int]

LEAST_IOU = 0.3


def touches(box: Box, region: TrueRegion) -> bool:
    x, y, width, height = _intersection(box, region.box)
    return bool(region.mask[y - region.box[1] :, x - region.box[0] :][:height, :width].any())


def box_iou(a: Box, b: Box) -> float:
    _, _, width, height = _intersection(a, b)
    shared = width * height
    return shared / (a[2] * a[3] + b[2] * b[3] - shared) if shared else 0.0


def count_matches(found: Sequence[Box], true: Sequence[Box]) -> int:
    """The most pairs with an IoU of LEAST_IOU or more, with no box in two of them."""
    fits = np.array([box_iou(a, b) >= LEAST_IOU for a in found for b in true]).reshape(len(found), len(true))
    return int(fits[linear_sum_assignment(fits, maximize=True)].sum())


def _intersection(a: Box, b: Box) -> Box:
    x, y = max(a[0], b[0]), max(a[1], b[1])
    right, bottom = min(a[0] + a[2], b[0] + b[2]), min(a[1] + a[3], b[1] + b[3])
    return x, y, max(right - x, 0), max(bottom - y, 0)
