"""Zero-shot metrics. Accuracies are fractions from 0 to 1, and labels may be names or numbers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[Any]


@dataclass(frozen=True)
class GeneralisedScores:
    """Class-wise accuracies when every class competes. Each is NaN where it has no pictures to rest on."""

    gs: float  # on seen classes
    gu: float  # on unseen classes
    h: float


def class_weights(truth: Labels) -> NDArray[np.float64]:
    """[n] weights that sum to 1, and give each class in truth [n] the same share."""
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return np.asarray(1 / (len(counts) * counts[classes]))


def classwise_accuracy(truth: Labels, predicted: Labels) -> float:
    """The mean, over the classes in truth [n], of the share of a class's pictures that are named right."""
    return float(np.average(truth == predicted, weights=class_weights(truth))) if len(truth) else np.nan


def harmonic_mean(gs: float, gu: float) -> float:
    """H = 2 GS GU / (GS + GU), and 0 when both are 0."""
    return 2 * gs * gu / (gs + gu) if gs + gu else 0.0


def generalised_scores(truth: Labels, predicted: Labels, unseen: Collection[Any]) -> GeneralisedScores:
    """GS, GU and H of predicted [n] against truth [n]. Any class that is not in `unseen` counts as seen."""
    is_unseen = np.isin(truth, list(unseen))
    gs, gu = (classwise_accuracy(truth[part], predicted[part]) for part in (~is_unseen, is_unseen))
    return GeneralisedScores(gs, gu, harmonic_mean(gs, gu))
