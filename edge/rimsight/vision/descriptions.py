"""Naming by description."""

from dataclasses import dataclass

import numpy as np

from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.embedding import project, unit
from rimsight.vision.nearest import nearest_per_class

# A picture fits a row if both depart from the average defect in roughly the same direction: this cosine.
LEAST_FIT = 0.1


@dataclass(frozen=True)
class TraitReader:
    """Reads m visual traits, such as darkness or elongation, as departures from the average seen defect."""

    weights: Floats  # [m, d]
    offset: Floats  # [m]

    def __call__(self, features: Floats) -> Floats:
        """[d] to [m], or [n, d] to [n, m]."""
        read = project(features, self.weights) if features.ndim == 1 else features @ self.weights.T
        return read + self.offset


@dataclass(frozen=True)
class RowMatch:
    winner: int  # indices into the prototypes that were offered
    runner_up: int | None
    fit: float
    lead: float

    @property
    def cues(self) -> Floats:
        """What confidence is regressed on."""
        return np.array([1, self.fit, self.lead], np.float32)


def match_rows(traits: Floats, prototypes: Floats) -> RowMatch:
    """1-NN of traits [m] among prototypes [u, m]."""
    count = len(prototypes)
    distances, _ = nearest_per_class(traits, prototypes, np.arange(count), np.ones(count, np.float32), count)
    winner, *others = map(int, np.argsort(distances)[:2])
    lead = float(np.log((distances[others[0]] + 1e-6) / (distances[winner] + 1e-6))) if others else 0.0
    fit = float(unit(traits) @ unit(prototypes[winner]))
    return RowMatch(winner, others[0] if others else None, fit, min(lead, 1.0))


@dataclass(frozen=True)
class Descriptions:
    """The attribute table, mapped into the same traits as pictures are."""

    reader: TraitReader
    rows: Floats  # [classes, a]; NaN for a class that has no row
    directions: Floats  # [a, m]: how each attribute moves a prototype
    classes: Indices  # [u]: those that have too few examples to be known by them alone
    prototypes: Floats  # [u, m]
    confidence_weights: Floats  # [3]

    def deciding_attributes(self, traits: Floats, match: RowMatch) -> list[int]:
        """The columns that most favour the winner over the runner-up, or else over the average row."""
        row, prototype = self.rows[self.classes[match.winner]], self.prototypes[match.winner]
        if match.runner_up is None:
            contrast, midway = row - np.nanmean(self.rows, axis=0), prototype / 2
        else:
            contrast = row - self.rows[self.classes[match.runner_up]]
            midway = (prototype + self.prototypes[match.runner_up]) / 2
        support = contrast * (self.directions @ (traits - midway))
        return [int(column) for column in np.argsort(-support)[:3] if support[column] > 0]
