"""How far confidence is from accuracy."""

from collections.abc import Sequence

import numpy as np

BINS = 10


def expected_calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The sum over equal bins b of (n_b / n) |accuracy_b - confidence_b| (Naeini et al., AAAI 2015)."""
    confidence = np.asarray(confidences)
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, weights=np.asarray(right) - confidence)).sum() / len(bins))
