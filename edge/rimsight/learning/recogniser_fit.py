"""Fitting the default recogniser to examples and a table. Training and teaching both end here."""

from dataclasses import dataclass, replace

import numpy as np

from rimsight.errors import DataError
from rimsight.learning.contest_fit import fit_contest
from rimsight.learning.description_fit import ENOUGH_EXAMPLES, MappedTable, fit_descriptions
from rimsight.learning.examples import Examples
from rimsight.learning.gallery_fit import class_scales, fit_gallery, hold_out
from rimsight.learning.logistic import fit_logistic
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.gallery import match_cues
from rimsight.vision.recogniser import Recogniser

SEEN_PAST_GATE = 0.02  # the share of a seen class's pictures that is given up, so that new types stand out
THIN_REACH = 0.25  # a few examples cover their class less well than many
STRANGER_SHARE = 0.2  # confidence assumes this many pictures of a class with no examples to each one with
_LEAST_HELD_OUT = 4
_CONFIDENCE_PRIOR = np.array([-1, -6, 6], np.float32)


@dataclass(frozen=True)
class Fit:
    recogniser: Recogniser
    accuracy: float  # cross-validated, among the classes with examples, with no gate


def fit_recogniser(examples: Examples, table: MappedTable | None, ceded: float | None = None) -> Fit:
    """`ceded` is the share of seen pictures that rows may win; with None, rows wait past the gate."""
    labels = tuple(sorted({*examples.labels.tolist(), *(table.labels if table else ())}))
    classes = np.searchsorted(labels, examples.labels)
    held_out = hold_out(
        examples.features, classes, len(labels), np.unique(examples.groups, return_inverse=True)[1]
    )
    if len(held_out.rows) < _LEAST_HELD_OUT:
        raise DataError(
            f"There are too few pictures to learn how a defect varies. Give some class at least "
            f"{_LEAST_HELD_OUT} different ones; 20 or more for each class work well."
        )
    scales = class_scales(held_out)
    counts = np.bincount(classes, minlength=len(labels))
    distances = held_out.distances * scales
    gate = max(float(np.quantile(distances.min(axis=1), 1 - SEEN_PAST_GATE, method="weibull")), 1e-3)
    descriptions = fit_descriptions(table, labels, examples) if table else None
    contest = None
    if descriptions and ceded:
        gated = replace(held_out, distances=distances / gate)
        contest = fit_contest(descriptions, examples.features, classes, gated, ceded)
    recogniser = Recogniser(
        labels=labels,
        attributes=table.attributes if table else (),
        gallery=replace(fit_gallery(examples.features, classes), scales=scales[classes]),
        example_names=tuple(examples.names.tolist()),
        example_trust=examples.trust,
        adapted=tuple(
            sorted(set(examples.labels.tolist()) - set(examples.labels[examples.confirmed].tolist()))
        ),
        gamma=1 / gate,
        reach=np.where(counts < ENOUGH_EXAMPLES, 1 + THIN_REACH / np.sqrt(counts + 1), 1).astype(np.float32),
        confidence_weights=_fit_confidence(distances / gate, held_out.classes),
        descriptions=descriptions,
        contest=contest,
    )
    return Fit(recogniser, float((distances.argmin(axis=1) == held_out.classes).mean()))


def _fit_confidence(distances: Floats, classes: Indices) -> Floats:
    """Each held-out example counts as itself, and as a stranger whose class is hidden from the gallery."""
    count = len(classes)
    as_strangers = distances.copy()
    as_strangers[np.arange(count), classes] = np.inf
    both = np.pad(np.concatenate([distances, as_strangers]), [(0, 0), (0, 1)], constant_values=np.inf)
    nearest, second = np.sort(both, axis=1)[:, :2].T
    right = np.concatenate([distances.argmin(axis=1) == classes, np.zeros(count, bool)])
    weights = np.repeat(np.array([1, STRANGER_SHARE], np.float32), count)
    return fit_logistic(match_cues(nearest, second), right, weights, _CONFIDENCE_PRIOR, pull=0.05)
