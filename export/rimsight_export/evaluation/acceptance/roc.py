"""What every threshold would have caught, and what it would have cost."""

from collections.abc import Sequence

import numpy as np

from rimsight_export.evaluation.proportion import Figures

FALSE_REJECT_BUDGET = 0.05


class Roc(Figures):
    auroc: float
    caught_at_5_percent: float
    curve: list[tuple[float, float]]  # the shares falsely rejected and caught, from (0, 0) to (1, 1)


def roc_of(good: Sequence[float], defective: Sequence[float]) -> Roc:
    """From the scores of each kind of part, which may be infinite. A tie counts half towards the area."""
    thresholds = np.unique([*good, *defective])[::-1]
    rejected, caught = (
        np.append(0, len(scores) - np.searchsorted(np.sort(scores), thresholds)) / len(scores)
        for scores in (good, defective)
    )
    return Roc(
        auroc=np.trapezoid(caught, rejected),
        caught_at_5_percent=caught[rejected <= FALSE_REJECT_BUDGET].max(),
        curve=list(zip(rejected.tolist(), caught.tolist(), strict=True)),
    )
