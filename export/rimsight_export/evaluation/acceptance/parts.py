"""A part's truth beside its Result, and what that counts as."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rimsight.inspection.result import Result
from rimsight_export.evaluation.acceptance.overlap import touches
from rimsight_export.frames.labelled import LabelledFrame


@dataclass(frozen=True)
class Part:
    """`not_judged` counts against the model both ways: it found no defect, and a PLC passes no such part."""

    frame: LabelledFrame
    result: Result

    @property
    def escaped(self) -> bool:
        return not self.frame.good and self.result.verdict in ("pass", "not_judged")

    @property
    def falsely_rejected(self) -> bool:
        return self.frame.good and self.result.verdict != "pass"

    @property
    def score(self) -> float | None:
        """An error is rejected at any threshold."""
        return math.inf if self.result.verdict == "error" else self.result.score

    @property
    def touched_labels(self) -> set[str]:
        """Of the true regions that the strongest defect's box touches."""
        first = self.result.defects[:1]
        return {region.label for region in self.frame.regions for d in first if touches(d.box, region)}

    @property
    def named_rightly(self) -> bool:
        """Where a frame has defects of several classes, the name must fit the one that was found."""
        right = self.touched_labels or {self.frame.label, *(region.label for region in self.frame.regions)}
        return any(defect.label in right for defect in self.result.defects[:1])


def parts_of(frames: Sequence[LabelledFrame], results: Sequence[Result]) -> list[Part]:
    return [Part(frame, result) for frame, result in zip(frames, results, strict=True)]
