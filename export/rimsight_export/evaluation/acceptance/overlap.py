"""Whether a found region is a true one."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from rimsight.vision.regions import Box
from rimsight_export.frames.boxes import area, intersection, shared_area
from rimsight_export.frames.labelled import TrueRegion

LEAST_IOU = 0.3


def touches(box: Box, region: TrueRegion) -> bool:
    x, y, width, height = intersection(box, region.box)
    return bool(region.mask[y - region.box[1] :, x - region.box[0] :][:height, :width].any())


def box_iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def count_matches(found: Sequence[Box], true: Sequence[Box]) -> int:
    """The most pairs with an IoU of LEAST_IOU or more, with no box in two of them."""
    fits = np.array([box_iou(a, b) >= LEAST_IOU for a in found for b in true]).reshape(len(found), len(true))
    return int(fits[linear_sum_assignment(fits, maximize=True)].sum())
