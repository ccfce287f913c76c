"""Fitting each tagger, with its scores for the training pictures as if it had not seen them.

`has` is [pictures, tags]. Pictures with the same number in `groups` are held out together.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack

from rimsight.learning.tagging.ranking_fit import fit_ranking
from rimsight.learning.tagging.space_fit import part_space
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.embedding import unit
from rimsight.vision.tagging.appearance import Parts
from rimsight.vision.tagging.ranking import Ranking, bag_of, lead_over_dummy
from rimsight.vision.tagging.regression import Regression, likeness
from rimsight.vision.tagging.space import Space
from rimsight.vision.tagging.transfer import Transfer

FOLDS = 4
_RIDGE = 0.1


def fit_transfer(
    blocks: Sequence[Parts], whole: Space, has: NDArray[np.bool_], groups: Indices
) -> tuple[Transfer, Floats]:
    space = part_space(whole, blocks)
    gallery = np.stack([space(each.vectors) * (each.shown > 0)[:, np.newaxis] for each in blocks], axis=1)
    transfer = Transfer(space, gallery, has)
    return transfer, np.stack([transfer(each, groups == g) for each, g in zip(blocks, groups, strict=True)])


def fit_ranker(
    regions: Sequence[Parts], whole: Space, has: NDArray[np.bool_], groups: Indices, seed: int
) -> tuple[Ranking, Floats]:
    space = part_space(whole, regions)
    bags = [bag_of(each, space) for each in regions]
    held_out = np.zeros(has.shape, np.float32)
    for fold in range(FOLDS):
        held = groups % FOLDS == fold
        weights = fit_ranking([bags[i] for i in np.flatnonzero(~held)], has[~held], seed)
        held_out[held] = [lead_over_dummy(bags[i], weights) for i in np.flatnonzero(held)]
    return Ranking(space, fit_ranking(bags, has, seed)), held_out


def fit_regression(
    wholes: Floats, drift: Floats, space: Space, has: NDArray[np.bool_], groups: Indices
) -> tuple[Regression, Floats]:
    """With G the inverse of the ridged kernel, a group's held-out residuals are inv(G[g, g]) weights[g]."""
    gallery = unit((wholes - space.centre) @ space.axes.T)
    kernel = likeness(gallery @ gallery.T)
    kernel[np.diag_indices(len(kernel))] += _RIDGE
    root = lapack.strtri(cholesky(kernel.T, overwrite_a=True), overwrite_c=True)[0]  # G = root root'
    usual = has.mean(axis=0, dtype=np.float32)
    weights = root @ (root.T @ (has - usual))
    held_out = has.astype(np.float32)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        held_out[rows] -= np.linalg.solve(root[rows] @ root[rows].T, weights[rows])
    return Regression(space, gallery, np.ascontiguousarray(weights.T), usual, drift), held_out
