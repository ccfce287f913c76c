"""The station's answers beside the truth."""

from collections import Counter

from rimsight.inspection.result import Result
from rimsight.names import GOOD
from rimsight.progress import as_text
from rimsight.vision.naming import UNKNOWN
from rimsight_export.demo.descriptions import DESCRIBED, DESCRIPTIONS, NEW, SEEN

_ROW = "{:>5}  {:<14} {:<7} {:>6}  {:<14} {:<9} {:>5} {:>6}  {}"
HEADER = _ROW.format("SEQ", "TRUTH", "VERDICT", "SCORE", "NAMED", "BASIS", "CONF", "MS", "OUTCOME")


class Scoreboard:
    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()
        self._judged_rightly: Counter[str] = Counter()
        self._named_rightly: Counter[str] = Counter()

    def record(self, truth: str, result: Result) -> str:
        """Counts the result, and gives its row. The name is that of the strongest defect."""
        label, basis, confidence = "-", "-", "-"
        if result.defects:
            first = result.defects[0]
            label, basis, confidence = as_text(first.label), first.basis, f"{first.confidence:.2f}"
        judged_rightly = result.verdict == ("pass" if truth == GOOD else "fail")
        self._shown[truth] += 1
        self._judged_rightly[truth] += judged_rightly
        named_rightly = (label == UNKNOWN or has_taught_name(result)) if truth == NEW else label == truth
        self._named_rightly[truth] += judged_rightly and named_rightly
        score = "-" if result.score is None else f"{result.score:.2f}"
        milliseconds = f"{result.timing_ms['total']:.1f}"
        outcome = result.error or _outcome(truth, judged_rightly, named_rightly)
        return _ROW.format(
            result.seq, truth, result.verdict, score, label, basis, confidence, milliseconds, outcome
        )

    def tally(self) -> str:
        shown, judged, named = self._shown, self._judged_rightly, self._named_rightly
        return (
            f"Good hubs passed:           {_share(judged, shown, (GOOD,))}\n"
            f"Defects caught:             {_share(judged, shown, (*DESCRIPTIONS, NEW))}\n"
            f"Types learnt from pictures: {_share(named, judged, SEEN)} caught were named rightly\n"
            f"Types only described:       {_share(named, judged, DESCRIBED)} caught were named rightly\n"
            f"The new type:               {_share(named, judged, (NEW,))} caught were unknown or as taught\n"
            "The pictures are synthetic, so these figures say nothing about real parts."
        )


def has_taught_name(result: Result) -> bool:
    """Whether the strongest defect has a name that only a lesson can have given to the demo's model."""
    if not (result.model.lessons and result.defects):
        return False
    return result.defects[0].label not in (*DESCRIPTIONS, UNKNOWN)


def _outcome(truth: str, judged_rightly: bool, named_rightly: bool) -> str:
    if not judged_rightly:
        return "false reject" if truth == GOOD else "missed"
    return "right" if truth == GOOD or named_rightly else "caught, misnamed"


def _share(part: Counter[str], whole: Counter[str], labels: tuple[str, ...]) -> str:
    return " of ".join(str(sum(counts[label] for label in labels)) for counts in (part, whole))
