"""Turning cues into calibrated probabilities."""

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats
from rimsight.vision.sigmoid import sigmoid

_STEPS = 50


def fit_logistic(
    cues: Floats, right: NDArray[np.bool_], weights: Floats, prior: Floats, pull: float
) -> Floats:
    """Weighted logistic regression, drawn towards `prior` where mistakes are too few to learn from.

    The objective is strictly convex; Newton steps of bounded length reach its minimum.
    """
    coefficients = prior.astype(np.float64)
    for _ in range(_STEPS):
        chances = sigmoid(cues @ coefficients)
        gradient = cues.T @ (weights * (chances - right)) + pull * (coefficients - prior)
        curvature = (cues.T * (weights * chances * (1 - chances))) @ cues + pull * np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient)
        coefficients -= step / max(1.0, float(np.linalg.norm(step)) / 2)
    return coefficients.astype(np.float32)
