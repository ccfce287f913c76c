"""Choosing the described classes, and calibrating their confidence by holding seen classes out."""

from dataclasses import dataclass

import numpy as np

from rimsight.learning.examples import Examples
from rimsight.learning.logistic import fit_logistic
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.descriptions import Descriptions, RowMatch, TraitReader, match_rows

NEVER_SEEN = -1
ENOUGH_EXAMPLES = 10  # with fewer confirmed pictures than this, a class is also named by its row
_TRIALS_PER_CLASS = 60
_CLASS_WEIGHT = 10  # pictures of one class succeed or fail together, so they weigh as this many trials
_STRANGER_SHARE = 0.05  # of pictures past the gate: those whose type has no row
_CONFIDENCE_PRIOR = np.array([0.3, 0.2, 5], np.float32)
_PULL = 5  # a handful of seen classes says little, so the prior keeps a strong say


@dataclass(frozen=True)
class MappedTable:
    """An attribute table, with what the attribute map makes of it."""

    attributes: tuple[str, ...]
    labels: tuple[str, ...]
    rows: Floats  # [r, a]
    reader: TraitReader
    directions: Floats  # [a, m]
    prototypes: Floats  # [r, m]
    blind_prototypes: Floats  # [r, m]: each from a map that never saw that class's pictures
    folds: Indices  # [r]: classes with the same number were held out together; NEVER_SEEN for the rest


@dataclass(frozen=True)
class Trial:
    match: RowMatch
    right: bool


def fit_descriptions(table: MappedTable, labels: tuple[str, ...], examples: Examples) -> Descriptions:
    classes = np.searchsorted(labels, table.labels)
    rows = np.full((len(labels), len(table.attributes)), np.nan, np.float32)
    rows[classes] = table.rows
    confirmed = examples[examples.confirmed]
    described = np.array([np.sum(confirmed.labels == label) < ENOUGH_EXAMPLES for label in table.labels])
    return Descriptions(
        reader=table.reader,
        rows=rows,
        directions=table.directions,
        classes=classes[described],
        prototypes=table.prototypes[described],
        confidence_weights=_fit_confidence(table, int(described.sum()), confirmed),
    )


def play_described(
    table: MappedTable, row: int, features: Floats, rivals: int, own_row: bool = True
) -> list[Trial]:
    """Pictures of a seen class, matched against its blind prototype and some others, drawn at random."""
    rng = np.random.default_rng(row)
    others = np.delete(np.arange(len(table.labels)), row)
    # A map that saw this class draws other rows towards it, so those held out with it are the fair rivals.
    fair = table.folds[others] == table.folds[row]
    others = others[fair] if fair.sum() >= rivals else others[np.argsort(~fair, kind="stable")[:rivals]]
    trials = []
    for traits in table.reader(rng.permutation(features)[:_TRIALS_PER_CLASS]):
        offered = [row] * own_row + rng.permutation(others)[:rivals].tolist()
        if offered:
            match = match_rows(traits, table.blind_prototypes[offered])
            trials.append(Trial(match, offered[match.winner] == row))
    return trials


def _fit_confidence(table: MappedTable, described: int, confirmed: Examples) -> Floats:
    """Each seen class in turn plays a described one, and then a type that has no row."""
    trials: list[Trial] = []
    weights: list[float] = []
    for row, label in enumerate(table.labels if described else ()):
        features = confirmed.features[confirmed.labels == label]
        for share, played in (
            (1, play_described(table, row, features, described - 1)),
            (_STRANGER_SHARE, play_described(table, row, features, described, own_row=False)),
        ):
            trials += played
            weights += [share * _CLASS_WEIGHT / max(len(played), _CLASS_WEIGHT)] * len(played)
    cues = np.array([trial.match.cues for trial in trials], np.float32).reshape(-1, 3)
    right = np.array([trial.right for trial in trials], bool)
    return fit_logistic(cues, right, np.array(weights, np.float32), _CONFIDENCE_PRIOR, _PULL)
