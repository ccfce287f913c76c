"""Setting how strong a row's claim must be, on held-out examples of the seen classes."""

import numpy as np

from rimsight.learning.gallery_fit import HeldOut, class_means
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.contest import Contest, row_claim
from rimsight.vision.descriptions import Descriptions


def fit_contest(
    described: Descriptions, features: Floats, classes: Indices, held_out: HeldOut, ceded: float
) -> Contest | None:
    """Rows win `ceded` of the held-out examples, whose distances are in units of the gate."""
    if not len(described.classes):
        return None
    traits = described.reader(features)
    class_traits = class_means(traits, classes)
    claims = [
        row_claim(distances.min(), traits[row], class_traits[distances.argmin()], described.prototypes)
        for row, distances in zip(held_out.rows, held_out.distances, strict=True)
    ]
    return Contest(class_traits, float(np.quantile(claims, 1 - ceded, method="weibull")))
