"""What is watched: each measure's value for one frame, its least limit, and its words for a person."""

import math
from dataclasses import dataclass
from typing import Literal

from rimsight.inspection.result import Result
from rimsight.vision.health import Health

Measure = Literal["brightness", "focus", "score", "unknowns"]
OF_THE_MODEL: tuple[Measure, ...] = ("score", "unknowns")
_TINY = 1e-3


@dataclass(frozen=True)
class Scale:
    """A share is averaged as it is. The other measures are gains, so their logarithms are."""

    subject: str
    advice: str
    least_shift: float  # on a very steady line, anything less is real but harmless
    ways: tuple[int, ...] = (-1, 1)  # in which a shift is a drift
    is_share: bool = False

    def shown(self, mean: float) -> float:
        return mean if self.is_share else math.exp(mean)

    def movement(self, baseline_mean: float, mean: float) -> str:
        baseline, now = self.shown(baseline_mean), self.shown(mean)
        if self.is_share:
            return f"{self.subject} has risen from {baseline:.1%} to {now:.1%}"
        change = f"{'risen' if now > baseline else 'fallen'} by {abs(now / baseline - 1):.0%}"
        return f"{self.subject} has {change}, from {baseline:.3g} to {now:.3g}"


SCALES: dict[Measure, Scale] = {
    "brightness": Scale("brightness", "Check the lamp, the exposure and stray light.", math.log(1.1)),
    "focus": Scale(
        "sharpness", "Check the focus, dirt on the lens, and vibration.", math.log(1.04), ways=(-1,)
    ),
    "score": Scale(
        "the typical score", "Check the latest parts, the focus, the light and the fixture.", math.log(1.2)
    ),
    "unknowns": Scale(
        "the share of frames with an unknown defect",
        "Review the unknown defects, and teach their names.",
        0.05,
        ways=(1,),
        is_share=True,
    ),
}


def values_of(result: Result, health: Health | None) -> dict[Measure, float]:
    """What one judged frame adds to each measure."""
    values: dict[Measure, float] = {"unknowns": float(any(d.basis == "unknown" for d in result.defects))}
    if result.score is not None:
        # Capped at the threshold, or a few gross defects would outweigh all the good parts.
        values["score"] = _log(min(result.score, 1))
    if health:
        values["brightness"] = _log(health.light)
        values["focus"] = _log(health.sharpness)
    return {measure: value for measure, value in values.items() if math.isfinite(value)}


def _log(value: float) -> float:
    return math.log(max(value, _TINY))
