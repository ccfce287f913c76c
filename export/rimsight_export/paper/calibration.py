"""Equation 8 for many pictures at once, and fitting its gamma and the temperature of its confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.special

from rimsight.vision.arrays import Floats, Indices
from rimsight_export.evaluation.metrics import class_weights, harmonic_mean
from rimsight_export.paper.problem import Doubles, Mask, Trial

_GAMMAS = np.geomspace(1 / 8, 8, 209)  # steps of 2%
_TEMPERATURES = np.geomspace(1e-3, 10, 61)  # as shares of the mean distance


def distances_to(prototypes: Floats, features: Floats) -> Doubles:
    """Euclidean distances [n, classes] from features [n, d] to prototypes [classes, d]."""
    centre = prototypes.mean(axis=0)  # keeps the expanded square from cancelling in float32
    prototypes, features = prototypes - centre, features - centre
    norms = np.einsum("nd,nd->n", features, features)[:, None] + np.square(prototypes).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(norms - 2 * features @ prototypes.T, 0)), np.float64)


def calibrated(distances: Doubles, seen: Mask, gamma: float) -> Doubles:
    """Gamma multiplies distances to seen classes only. The argmin of a row is equation 8."""
    return distances * np.where(seen, gamma, 1)


@dataclass(frozen=True)
class Outcome:
    """How a trial's test pictures lie among some prototypes."""

    distances: Doubles  # [n, classes], not calibrated
    truth: Indices  # [n]
    seen: Mask  # [classes]

    def predictions(self, gamma: float) -> Indices:
        return np.asarray(calibrated(self.distances, self.seen, gamma).argmin(axis=1))

    def nearest_among(self, classes: Mask) -> tuple[Indices, Doubles]:
        allowed = np.where(classes, self.distances, np.inf)
        return allowed.argmin(axis=1), allowed.min(axis=1)

    def harmonic_means(self, gammas: Doubles) -> Doubles:
        """H at each gamma. Gamma only chooses between a picture's nearest seen and nearest unseen class."""
        as_seen, seen_distance = self.nearest_among(self.seen)
        as_unseen, unseen_distance = self.nearest_among(~self.seen)
        goes_to_seen = gammas[:, None] * seen_distance <= unseen_distance
        right = np.where(goes_to_seen, as_seen, as_unseen) == self.truth
        is_seen = self.seen[self.truth]
        gs, gu = (right[:, part] @ class_weights(self.truth[part]) for part in (is_seen, ~is_seen))
        return np.array(list(map(harmonic_mean, gs.tolist(), gu.tolist())))


def outcome_of(trial: Trial, prototypes: Floats) -> Outcome:
    return Outcome(distances_to(prototypes, trial.test.features), trial.test.classes, trial.problem.seen)


def mean_h(outcomes: Sequence[Outcome], gammas: Doubles) -> Doubles:
    return np.asarray(np.mean([outcome.harmonic_means(gammas) for outcome in outcomes], axis=0))


def fit_gamma(outcomes: Sequence[Outcome]) -> float:
    """The gamma with the best mean H. Of several as good, the middle one leaves most room on both sides."""
    if not outcomes:
        return 1.0  # on no evidence, a larger gamma can hand a whole seen class to a prototype beside it
    scores = mean_h(outcomes, _GAMMAS)
    best = _GAMMAS[np.isclose(scores, scores.max())]
    return float(best[len(best) // 2])


def fit_temperature(outcomes: Sequence[Outcome], gamma: float) -> float:
    """The T for which softmax(-distances / T) has the least cross-entropy with the truth."""
    distances = np.concatenate([calibrated(each.distances, each.seen, gamma) for each in outcomes])
    truth = np.concatenate([each.truth for each in outcomes])
    # One imagined mistake keeps a run with none from claiming certainty.
    doubt = 1 / (len(truth) + 1)
    targets = (1 - doubt) * (truth[:, None] == np.arange(distances.shape[1])) + doubt / distances.shape[1]
    temperatures = _TEMPERATURES * (distances.mean() or 1)
    fits = [np.vdot(targets, scipy.special.log_softmax(-distances / t, axis=1)) for t in temperatures]
    return float(temperatures[np.argmax(fits)])
