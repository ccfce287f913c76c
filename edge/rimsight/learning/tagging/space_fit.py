"""The spaces in which whole pictures and their parts are compared."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from rimsight.learning.sampling import evenly_spaced
from rimsight.vision.arrays import Floats
from rimsight.vision.embedding import unit
from rimsight.vision.tagging.appearance import Parts
from rimsight.vision.tagging.space import Space

_WHOLE_AXES = 768
_PART_AXES = 128
_PAPER_WEIGHT = 0.45  # of each of the paper's two views, beside 1 for each of the network's
_SAMPLED_PICTURES = 1000


def whole_space(wholes: Floats, views: Sequence[int]) -> Space:
    """Principal axes, strongest first, after each view is standardised and given its weight."""
    centre, scales = wholes.mean(axis=0), []
    weights = [1.0] * (len(views) - 2) + [_PAPER_WEIGHT] * 2
    for spread, weight in zip(np.split(wholes.std(axis=0), np.cumsum(views)[:-1]), weights, strict=True):
        scale = 1 / (spread + 0.1 * spread.mean() + 1e-4)
        # A view that hardly varies, as colour on a grey camera, must not have its rounding blown up.
        scales.append(weight * scale / max(float(np.linalg.norm(spread * scale)), 1.0))
    scale = np.concatenate(scales)
    standard = (wholes - centre) * scale
    few = len(standard) < standard.shape[1]
    vectors = eigh(standard @ standard.T if few else standard.T @ standard, driver="evd")[1]
    strongest = vectors[:, ::-1][:, : min(_WHOLE_AXES, len(wholes) - 1)].T
    axes = unit(strongest @ standard) if few else strongest
    return Space(centre, np.ascontiguousarray(axes * scale, np.float32))


def part_space(whole: Space, parts: Sequence[Parts]) -> Space:
    """The whole pictures' strongest axes, half whitened on the parts."""
    sample = evenly_spaced(parts, _SAMPLED_PICTURES)
    vectors = np.concatenate([each.vectors[each.shown > 0] for each in sample], dtype=np.float32)
    axes = whole.axes[:_PART_AXES]
    spread = (vectors @ axes.T).std(axis=0)
    return Space(vectors.mean(axis=0), axes / np.sqrt(spread + 1e-4)[:, np.newaxis])
