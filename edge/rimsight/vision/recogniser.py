"""The default recogniser: by example if one is near enough, else by description, else `unknown`."""

from dataclasses import dataclass, replace

import numpy as np

from rimsight.vision.arrays import Floats, Visible
from rimsight.vision.contest import Contest
from rimsight.vision.descriptions import LEAST_FIT, Descriptions, match_rows
from rimsight.vision.gallery import Gallery, match_cues
from rimsight.vision.naming import UNKNOWN, Naming
from rimsight.vision.sigmoid import sigmoid

# Confidence is fitted with stand-in strangers, which lie farther out than real ones. So it overrates the
# nearest class where real ones gather, just past the gate.
PAST_GATE_DISCOUNT = 0.3
CONTESTED_DISCOUNT = 0.5  # within the gate, the nearest class is likelier still
# A partly hidden picture lies farther from its class, so the gate widens by this much of the hidden share.
HIDDEN_ALLOWANCE = 0.25
MOST_ALLOWANCE = 0.1  # any wider, and few new types would be past it


def chance(weights: Floats, cues: Floats) -> float:
    """A logistic model's probability."""
    return float(sigmoid(float(weights @ cues)))


@dataclass(frozen=True)
class Recogniser:
    """With no contest, rows are consulted only past the gate, so adding one changes no `seen` name.

    A frame model with too few real defects has synthetic ones as examples of `unknown`.
    """

    labels: tuple[str, ...]
    attributes: tuple[str, ...]
    gallery: Gallery
    example_names: tuple[str, ...]  # [n]
    example_trust: Floats  # [n]: the chance that an example's own label is right
    adapted: tuple[str, ...]  # labels whose examples no person has confirmed
    gamma: float  # multiplies distances to examples; past 1, a picture is not of a class with examples
    reach: Floats  # [classes]: how far past the gate a class with few examples is still recognised
    confidence_weights: Floats  # [3]
    descriptions: Descriptions | None
    contest: Contest | None = None

    def name(self, features: Floats, visible: Visible | None = None) -> Naming:
        distances, rows = self.gallery.distances(features, len(self.labels))
        distances *= self.gamma
        if distances.min() > 1:
            distances /= self.reach
        distances = np.append(distances, np.float32(np.inf))
        first, second = np.argsort(distances, kind="stable")[:2]
        label, row = self.labels[first], rows[first]
        by_example = chance(self.confidence_weights, match_cues(distances[first], distances[second]))
        # After confidence, which a wider gate must not raise: waivers rest on it.
        if visible is not None:
            distances /= 1 + min(HIDDEN_ALLOWANCE * (1 - float(visible.mean())), MOST_ALLOWANCE)
        if distances[first] <= 1 and label == UNKNOWN:
            return self._by_description(features, Naming(UNKNOWN, "unknown", by_example))
        if distances[first] <= 1:
            if self._loses_to_a_row(features, first, distances[first]):
                doubt = Naming(UNKNOWN, "unknown", 1 - CONTESTED_DISCOUNT * by_example, label)
                if (by_row := self._by_description(features, doubt)).basis == "described":
                    return replace(by_row, runner_up=label)
            return Naming(
                label,
                "adapted" if label in self.adapted else "seen",
                by_example * float(self.example_trust[row]),
                runner_up=self.labels[second] if np.isfinite(distances[second]) else None,
                nearest_example=self.example_names[row],
            )
        unknown = Naming(
            UNKNOWN, "unknown", 1 - PAST_GATE_DISCOUNT * by_example, label, self.example_names[row]
        )
        return self._by_description(features, unknown)

    def _loses_to_a_row(self, features: Floats, nearest: int, distance: float) -> bool:
        described = self.descriptions
        # A class with few examples is distant by nature, and those examples were taught to overrule rows.
        if self.contest is None or described is None or nearest in described.classes:
            return False
        return self.contest.lost(nearest, distance, described.reader(features), described.prototypes)

    def _by_description(self, features: Floats, unknown: Naming) -> Naming:
        described = self.descriptions
        if described is None or not len(described.classes):
            return unknown
        traits = described.reader(features)
        match = match_rows(traits, described.prototypes)
        by_row = chance(described.confidence_weights, match.cues)
        if match.fit < LEAST_FIT:
            confidence = unknown.confidence * (1 - by_row)
            return Naming(UNKNOWN, "unknown", confidence, unknown.runner_up, unknown.nearest_example)
        winner = described.classes[match.winner]
        rival = None if match.runner_up is None else self.labels[described.classes[match.runner_up]]
        return Naming(
            self.labels[winner],
            "described",
            unknown.confidence * by_row,
            runner_up=rival or unknown.runner_up,
            attributes=tuple(
                ("" if described.rows[winner, column] >= 0.5 else "not ") + self.attributes[column]
                for column in described.deciding_attributes(traits, match)
            ),
        )
