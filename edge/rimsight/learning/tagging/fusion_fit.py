"""Weighing the taggers, and setting the cut-off, on held-out scores."""

import numpy as np
from numpy.typing import NDArray

from rimsight.learning.logistic import fit_logistic
from rimsight.vision.tagging.fusion import Fusion, Scores, cues_of

_MOST_PAIRS = 200_000  # of a picture and a tag that it lacks
# For calibrated chances the best threshold is half the best F1. Ties go to the first.
_THRESHOLDS = (0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1)


def precision_and_recall(given: NDArray[np.bool_], has: NDArray[np.bool_]) -> tuple[float, float]:
    """Of [pictures, tags], each averaged over the tags. A tag that is never given has a precision of 0."""
    right = (given & has).sum(axis=0)
    precision, recall = (float(np.mean(right / np.maximum(each.sum(axis=0), 1))) for each in (given, has))
    return precision, recall


def f1_of_means(given: NDArray[np.bool_], has: NDArray[np.bool_]) -> float:
    precision, recall = precision_and_recall(given, has)
    return 2 * precision * recall / max(precision + recall, 1e-9)


def fit_fusion(held_out: Scores, has: NDArray[np.bool_], count: int | None, seed: int) -> Fusion:
    shares = has.mean(axis=0, dtype=np.float32)
    chance = min(_MOST_PAIRS / has.size, 1.0)
    kept = has | (np.random.default_rng(seed).random(has.shape) < chance)
    cues, right = cues_of(held_out, shares)[kept], has[kept]
    importance = np.where(right, 1, 1 / chance).astype(np.float32)
    weights = fit_logistic(cues, right, importance, np.zeros(cues.shape[1], np.float32), pull=1.0)
    choices = [Fusion(weights, shares, threshold, count) for threshold in _THRESHOLDS]
    chances = choices[0].chances(held_out)
    return max(choices, key=lambda fusion: f1_of_means(fusion.given(chances), has))
