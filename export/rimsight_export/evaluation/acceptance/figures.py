"""The acceptance figures: a pure function of labelled frames and their Results."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from rimsight.inspection.result import Result, Verdict
from rimsight_export.evaluation.acceptance.overlap import count_matches
from rimsight_export.evaluation.acceptance.parts import Part, parts_of
from rimsight_export.evaluation.acceptance.roc import Roc, roc_of
from rimsight_export.evaluation.proportion import (
    CONFIDENCE_LEVEL,
    Figures,
    Proportion,
    share_if_any,
    share_true,
)
from rimsight_export.evaluation.summary import PictureFailure
from rimsight_export.frames.labelled import LabelledFrame

Key = TypeVar("Key", int, str)

_SIZE_STEPS = (100, 1_000, 10_000, 100_000)
_SIZE_NAMES = (
    f"under {_SIZE_STEPS[0]:,} px",
    *(f"{low:,} to {high - 1:,} px" for low, high in pairwise(_SIZE_STEPS)),
    f"{_SIZE_STEPS[-1]:,} px or more",
)


class Recall(Figures):
    caught: Proportion
    located: Proportion | None
    named: Proportion | None


class RegionFigures(Figures):
    precision: Proportion | None
    recall: Proportion | None


class Acceptance(Figures):
    """A figure is None where it has no parts to rest on. docs/evaluation.md defines each."""

    confidence_level: float = CONFIDENCE_LEVEL
    good: dict[Verdict, int]
    defective: dict[Verdict, int]
    escapes: Proportion | None
    false_rejects: Proportion | None
    roc: Roc | None
    located: Proportion | None
    named: Proportion | None
    classes: dict[str, Recall]
    sizes: dict[str, Recall]
    regions: dict[str, RegionFigures]
    escaped: list[str]
    falsely_rejected: list[str]
    errors: list[PictureFailure]


def acceptance(frames: Sequence[LabelledFrame], results: Sequence[Result]) -> Acceptance:
    """`results[i]` is the Result of `frames[i]`."""
    parts = parts_of(frames, results)
    good = [part for part in parts if part.frame.good]
    defective = [part for part in parts if not part.frame.good]
    marked = [part for part in defective if part.frame.regions]
    return Acceptance(
        good=Counter(part.result.verdict for part in good),
        defective=Counter(part.result.verdict for part in defective),
        escapes=share_if_any([part.escaped for part in defective]),
        false_rejects=share_if_any([part.falsely_rejected for part in good]),
        roc=_roc(good, defective),
        located=_located(defective),
        named=_named(defective),
        classes=_recall_by(lambda part: part.frame.label, defective),
        sizes={_SIZE_NAMES[step]: recall for step, recall in _recall_by(_size_step, marked).items()},
        # What is found on a defective frame that nobody marked is neither right nor wrong.
        regions=_regions(good + marked) if marked else {},
        escaped=[part.frame.name for part in parts if part.escaped],
        falsely_rejected=[part.frame.name for part in parts if part.falsely_rejected],
        errors=[
            PictureFailure(picture=part.frame.name, error=part.result.error or "")
            for part in parts
            if part.result.verdict == "error"
        ],
    )


def _roc(good: list[Part], defective: list[Part]) -> Roc | None:
    scores = [part.score for part in good + defective if part.score is not None]
    if not good or not defective or len(scores) < len(good) + len(defective):
        return None
    return roc_of(scores[: len(good)], scores[len(good) :])


def _located(defective: list[Part]) -> Proportion | None:
    return share_if_any([bool(part.touched_labels) for part in _failed(defective) if part.frame.regions])


def _named(defective: list[Part]) -> Proportion | None:
    return share_if_any([part.named_rightly for part in _failed(defective)])


def _failed(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.result.verdict == "fail"]


def _size_step(part: Part) -> int:
    return bisect_right(_SIZE_STEPS, max(int(region.mask.sum()) for region in part.frame.regions))


def _recall_by(key: Callable[[Part], Key], defective: list[Part]) -> dict[Key, Recall]:
    groups = defaultdict(list)
    for part in defective:
        groups[key(part)].append(part)
    return {
        name: Recall(
            caught=share_true([not part.escaped for part in group]),
            located=_located(group),
            named=_named(group),
        )
        for name, group in sorted(groups.items())
    }


def _regions(parts: list[Part]) -> dict[str, RegionFigures]:
    found = Counter(defect.label for part in parts for defect in part.result.defects)
    true = Counter(region.label for part in parts for region in part.frame.regions)
    matched: Counter[str] = Counter()
    for part in parts:
        for label in {region.label for region in part.frame.regions}:
            matched[label] += count_matches(
                [defect.box for defect in part.result.defects if defect.label == label],
                [region.box for region in part.frame.regions if region.label == label],
            )
    return {
        label: RegionFigures(
            precision=Proportion.of(matched[label], found[label]) if found[label] else None,
            recall=Proportion.of(matched[label], true[label]) if true[label] else None,
        )
        for label in sorted(found | true)
    }
