"""The station's answers beside the truth."""

from collections import Counter

from rimsight.inspection.result import Result
from rimsight_export.demo.descriptions import DESCRIBED, SEEN

HEADER = f"{'SEQ':>5}  {'TRUTH':<14} {'NAMED':<14} {'BASIS':<9} {'CONF':>5} {'MS':>6}  VERDICT  NAME IS"


class Scoreboard:
    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()
        self._right: Counter[str] = Counter()

    def record(self, truth: str, result: Result) -> str:
        """Counts the result, and gives its row."""
        label, basis, confidence = "-", "-", "-"
        if result.defects:
            first = result.defects[0]
            label, basis, confidence = first.label, first.basis, f"{first.confidence:.2f}"
        self._shown[truth] += 1
        self._right[truth] += label == truth
        outcome = result.error or ("right" if label == truth else "wrong")
        return (
            f"{result.seq:>5}  {truth:<14} {label:<14} {basis:<9} {confidence:>5} "
            f"{result.timing_ms['total']:>6.1f}  {result.verdict:<8} {outcome}"
        )

    def tally(self) -> str:
        return (
            f"Types learnt from pictures: {self._score(SEEN)}\n"
            f"Types only described:       {self._score(DESCRIBED)}\n"
            "The pictures are synthetic, so these figures say nothing about real parts."
        )

    def _score(self, labels: tuple[str, ...]) -> str:
        right, shown = (sum(counts[label] for label in labels) for counts in (self._right, self._shown))
        return f"{right} of {shown} named rightly"
