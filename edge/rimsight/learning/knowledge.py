"""All that a default recogniser is fitted from. The model file keeps it, so that teaching can fit again."""

from dataclasses import dataclass, replace

import numpy as np

from rimsight import limits
from rimsight.errors import DataError
from rimsight.learning.adaptation import adapt
from rimsight.learning.description_fit import MappedTable
from rimsight.learning.examples import Examples
from rimsight.learning.recogniser_fit import Fit, fit_recogniser
from rimsight.vision.naming import UNKNOWN


@dataclass(frozen=True)
class Knowledge:
    examples: Examples
    table: MappedTable | None
    ceded: float | None = None  # the share of seen regions that a frame model lets rows win

    @property
    def labels(self) -> set[str]:
        return {*self.examples.labels.tolist(), *(self.table.labels if self.table else ())}

    def fit(self) -> Fit:
        return fit_recogniser(self.examples, self.table, self.ceded)

    def with_examples(self, new: Examples) -> "Knowledge":
        """A known picture takes its new label, unless only the old one came from a person.

        The members of a group follow its confirmed picture.
        """
        leaders = dict(zip(new.digests[new.confirmed], new.labels[new.confirmed], strict=True))
        old = self.examples
        followed = [leaders.get(group, label) for group, label in zip(old.groups, old.labels, strict=True)]
        old = replace(old, labels=np.array(followed))
        new = new[new.confirmed | ~np.isin(new.digests, old.digests[old.confirmed])]
        return replace(self, examples=old[~np.isin(old.digests, new.digests)] + without_repeats(new))

    def adapted_to(self, unlabelled: Examples | None) -> "Knowledge":
        """Earlier guesses are made again, so that a later lesson can correct them."""
        old = self.examples
        guessed = old.guessed
        if unlabelled is None and not guessed.any():
            return self
        settled = replace(self, examples=old[~guessed])
        stream = old[guessed] if unlabelled is None else unlabelled + old[guessed]
        stream = without_repeats(replace(stream, labels=np.full(len(stream), "")))
        stream = stream[~np.isin(stream.digests, settled.examples.digests)]
        return settled.with_examples(adapt(settled.fit().recogniser, settled.examples, stream))


def without_repeats(examples: Examples) -> Examples:
    _, first, picture = np.unique(examples.digests, return_index=True, return_inverse=True)
    for row in np.flatnonzero(examples.labels != examples.labels[first[picture]]):
        raise DataError(
            f"{examples.names[first[picture[row]]]} and {examples.names[row]} are the same picture, "
            "in two classes. Remove one."
        )
    return examples[np.sort(first)]


def check_labels(labels: set[str]) -> None:
    if UNKNOWN in labels:
        raise DataError(
            f"A class may not be called {UNKNOWN!r}: that is what a defect with no name gets. Rename it."
        )
    check_class_count(labels)


def check_class_count(labels: set[str]) -> None:
    if len(labels) > limits.CLASSES:
        raise DataError(f"There are {len(labels):,} classes, and the limit is {limits.CLASSES:,}.")
