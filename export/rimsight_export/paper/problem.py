"""What the method learns from, and practice problems cut out of it by holding seen classes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rimsight.errors import DataError
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.examples import Texts
from rimsight.vision.arrays import Floats, Indices

Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]

_PICTURE_FOLDS = 4
_MOST_TRIALS = 4
_MOST_TRIAL_PICTURES = 40  # for each class: adaptation costs more than linearly in pictures


@dataclass(frozen=True)
class Pictures:
    features: Floats  # [n, d]
    classes: Indices  # [n]: numbers of attribute rows

    def __getitem__(self, selection: Mask | Indices) -> Self:
        return type(self)(self.features[selection], self.classes[selection])


@dataclass(frozen=True)
class Problem:
    """A class with training pictures is seen, and any other row is unseen."""

    rows: Floats  # [classes, attributes]
    train: Pictures

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.train.classes, minlength=len(self.rows))

    @property
    def seen(self) -> Mask:
        return self.counts > 0

    @cached_property
    def means(self) -> Doubles:
        """Equation 2, as [seen classes, d]."""
        features, classes = self.train.features, self.train.classes
        return np.array([features[classes == c].mean(0, np.float64) for c in np.flatnonzero(self.seen)])


@dataclass(frozen=True)
class Trial:
    """A problem, and labelled pictures to score a solution on."""

    problem: Problem
    test: Pictures


def numbered(features: Floats, labels: Texts, table: AttributeTable) -> Pictures:
    if missing := sorted(set(labels.tolist()) - set(table.classes)):
        raise DataError(
            f"The paper's method needs an attribute row for every class, and there is none for "
            f"{', '.join(map(repr, missing))}. Add the rows, or leave those pictures out."
        )
    numbers = {label: number for number, label in enumerate(table.classes)}
    return Pictures(features, np.array([numbers[label] for label in labels], np.int64))


def picture_trials(problem: Problem, seed: int) -> list[Trial]:
    """Cross-validation on the seen classes alone: each picture is tested once."""
    closed = _seen_only(problem)
    folds = _shuffled_ranks(closed.train.classes, seed) % _PICTURE_FOLDS
    # A class's only picture has to stay in training, also when it is tested.
    alone = closed.counts[closed.train.classes] == 1
    return [
        Trial(Problem(closed.rows, closed.train[(folds != fold) | alone]), closed.train[folds == fold])
        for fold in np.unique(folds)
    ]


def class_trials(problem: Problem, seed: int) -> list[Trial]:
    """Each holds out different seen classes: as many as are really unseen, but a third at most.

    There are none with fewer than 3 seen classes, since a map that is fitted on one class is constant.
    """
    seen = np.random.default_rng(seed).permutation(np.flatnonzero(problem.seen))
    size = min(len(seen) // 3, len(problem.rows) - len(seen))
    count = min(len(seen) // size, _MOST_TRIALS) if size else 0
    return [hold_out(problem, seen[n * size : (n + 1) * size].tolist(), seed) for n in range(count)]


def hold_out(problem: Problem, classes: Sequence[int], seed: int) -> Trial:
    """Treat these seen classes as unseen, and test on them and on a quarter of the others' pictures."""
    held = np.isin(problem.train.classes, classes)
    closed = _seen_only(problem)
    ranks = _shuffled_ranks(closed.train.classes, seed)
    counts = closed.counts[closed.train.classes]
    tested = ranks < np.minimum(
        np.where(held, counts, np.ceil(counts / _PICTURE_FOLDS)), _MOST_TRIAL_PICTURES
    )
    trained = ~held & (~tested | (counts == 1))
    return Trial(Problem(closed.rows, closed.train[trained]), closed.train[tested])


def _seen_only(problem: Problem) -> Problem:
    numbers = np.cumsum(problem.seen) - 1
    return Problem(
        problem.rows[problem.seen], Pictures(problem.train.features, numbers[problem.train.classes])
    )


def _shuffled_ranks(classes: Indices, seed: int) -> Indices:
    """Each picture's place in a random order of its class."""
    rng = np.random.default_rng(seed)
    ranks = np.empty_like(classes)
    for number, count in zip(*np.unique(classes, return_counts=True), strict=True):
        ranks[classes == number] = rng.permutation(count)
    return ranks
