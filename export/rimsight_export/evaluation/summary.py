"""The figures of an evaluation. The table, the JSON and the report all show this one Summary."""

from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from math import isnan
from statistics import fmean
from typing import Literal, get_args

import numpy as np

from rimsight.vision.naming import UNKNOWN, Basis
from rimsight_export.evaluation.answers import Answers
from rimsight_export.evaluation.calibration_error import expected_calibration_error
from rimsight_export.evaluation.heading import Heading, heading_of
from rimsight_export.evaluation.metrics import generalised_scores
from rimsight_export.evaluation.proportion import CONFIDENCE_LEVEL, Figures, Proportion, share_true

# Stands for the name of a picture that got none. No class key has brackets.
ERROR = "(error)"
_MISSPELLING_LIKENESS = 0.8


class ClassFigures(Figures):
    basis: Basis
    accuracy: Proportion
    unknown: int
    errors: int


class StrangerFigures(Figures):
    """A folder of a class that the model does not know."""

    unknown: Proportion
    errors: int
    similar_class: str | None


class Calibration(Figures):
    accuracy: Proportion
    mean_confidence: float
    ece: float


class Overlap(Figures):
    picture: str
    learnt_as: str
    use: Literal["trained", "adapted"]


class PictureFailure(Figures):
    picture: str
    error: str


class Summary(Heading):
    confidence_level: float = CONFIDENCE_LEVEL
    accuracy: Proportion | None
    unknown: Proportion | None
    gs: float | None
    gu: float | None
    h: float | None
    classes: dict[str, ClassFigures]
    strangers: dict[str, StrangerFigures]
    untested_classes: list[str]
    calibration: dict[Basis, Calibration]
    overlap: list[Overlap]
    repeats: int
    errors: list[PictureFailure]
    warnings: list[str] = []  # noqa: RUF012 (pydantic copies defaults)


def summarise(answers: Answers) -> Summary:
    given = names_given(answers)
    known = {label: names for label, names in given.items() if label in answers.bases}
    pairs = [(label, name) for label, names in known.items() for name in names]
    untested = [label for label in answers.bases if label not in given]
    gs, gu, h = zero_shot_scores(pairs, answers.unseen)
    return Summary(
        **dict(heading_of(answers.inspector, answers.data, len(answers.named) + len(answers.failed))),
        accuracy=share_true([name == label for label, name in pairs]) if pairs else None,
        unknown=share_true([name == UNKNOWN for _, name in pairs]) if pairs else None,
        gs=gs,
        gu=gu,
        h=h,
        classes={label: _class(label, answers.bases[label], names) for label, names in known.items()},
        strangers={label: _stranger(label, given[label], untested) for label in given if label not in known},
        untested_classes=untested,
        calibration=_calibration(answers),
        overlap=_overlap(answers),
        repeats=len(answers.named) - len({answer.digest for answer in answers.named}),
        errors=[PictureFailure(picture=failed.sample.name, error=failed.reason) for failed in answers.failed],
    )


def names_given(answers: Answers) -> dict[str, list[str]]:
    """For each folder, the name that each of its pictures got."""
    given = defaultdict(list)
    for answer in answers.named:
        given[answer.sample.label].append(answer.naming.label)
    for failure in answers.failed:
        given[failure.sample.label].append(ERROR)
    return dict(sorted(given.items()))


def zero_shot_scores(pairs: list[tuple[str, str]], unseen: Collection[str]) -> list[float | None]:
    """GS, GU and H of (true, given) names. Each is None where it has no pictures to rest on."""
    truth, given = np.array(pairs, str).reshape(-1, 2).T
    scores = generalised_scores(truth, given, unseen)
    return [None if isnan(score) else score for score in (scores.gs, scores.gu, scores.h)]


def _class(label: str, basis: Basis, names: list[str]) -> ClassFigures:
    accuracy = Proportion.of(names.count(label), len(names))
    return ClassFigures(
        basis=basis, accuracy=accuracy, unknown=names.count(UNKNOWN), errors=names.count(ERROR)
    )


def _stranger(label: str, names: list[str], untested: list[str]) -> StrangerFigures:
    # A class that has its own folder is not the one that was misspelt.
    similar = get_close_matches(label, untested, n=1, cutoff=_MISSPELLING_LIKENESS)
    return StrangerFigures(
        unknown=Proportion.of(names.count(UNKNOWN), len(names)),
        errors=names.count(ERROR),
        similar_class=similar[0] if similar else None,
    )


def _calibration(answers: Answers) -> dict[Basis, Calibration]:
    by_basis = {}
    for basis in get_args(Basis):
        if group := [answer for answer in answers.named if answer.naming.basis == basis]:
            confidences, right = [a.naming.confidence for a in group], [a.right for a in group]
            by_basis[basis] = Calibration(
                accuracy=share_true(right),
                mean_confidence=fmean(confidences),
                ece=expected_calibration_error(confidences, right),
            )
    return by_basis


def _overlap(answers: Answers) -> list[Overlap]:
    learnt = answers.learnt
    rows, confirmed = {digest: row for row, digest in enumerate(learnt.digests.tolist())}, learnt.confirmed
    return [
        Overlap(
            picture=answer.sample.name,
            learnt_as=str(learnt.names[row]),
            use="trained" if confirmed[row] else "adapted",
        )
        for answer in answers.named
        if (row := rows.get(answer.digest)) is not None
    ]
