"""Moving unseen prototypes onto unlabelled pictures (equations 5 to 7, and Algorithm 1)."""

import numpy as np
import ot

from rimsight.vision.arrays import Floats
from rimsight_export.paper.problem import Doubles, Mask

_MOST_STEPS = 100
_TOLERANCE = 1e-3  # on the duality gap, as a share of the first one
_MOST_PIVOTS = 100_000_000  # POT's default cuts the simplex short on thousands of pictures


def correspondence(prototypes: Floats, pictures: Floats) -> Doubles:
    """Frank-Wolfe for C [n, o], given prototypes A [n, d] and pictures U [o, d]:

        minimise |C U - A|^2   subject to   C >= 0,  rows sum to 1,  columns sum to n / o.

    The paper adds a group lasso. With one row to a class, that is the sum of C, which is always n.
    """
    count, picture_count = len(prototypes), len(pictures)
    row_sums, column_sums = np.ones(count), np.full(picture_count, count / picture_count)
    # Rows sum to 1, so a shift changes nothing, and this one keeps float32 products accurate.
    centre = pictures.mean(axis=0)
    prototypes, pictures = prototypes - centre, pictures - centre
    plan = np.full((count, picture_count), 1 / picture_count)
    first_gap = 0.0
    for step in range(1, _MOST_STEPS + 1):
        gradient = 2 * ((plan.astype(np.float32) @ pictures - prototypes) @ pictures.T).astype(np.float64)
        # POT's simplex needs costs that are not negative.
        vertex = ot.emd(row_sums, column_sums, gradient - gradient.min(), numItermax=_MOST_PIVOTS)
        gap = float(np.vdot(gradient, plan - vertex))
        first_gap = first_gap or gap
        if gap <= _TOLERANCE * first_gap:
            break
        plan += 2 / (step + 2) * (vertex - plan)
    return plan


def adapt(prototypes: Floats, seen: Mask, pictures: Floats) -> tuple[Floats, Mask]:
    """Replace each unseen prototype by the mean of the pictures [o, d] that correspond to it most.

    Every picture is taken to be of an unseen class. Returns all prototypes [classes, d], and which moved.
    """
    unseen = np.flatnonzero(~seen)
    adapted, moved = prototypes.copy(), np.zeros_like(seen)
    if 0 < len(unseen) <= len(pictures):
        owners = unseen[correspondence(prototypes[unseen], pictures).argmax(axis=0)]
        for owner in np.unique(owners):
            adapted[owner], moved[owner] = pictures[owners == owner].mean(axis=0), True
    return adapted, moved
