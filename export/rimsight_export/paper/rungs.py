"""The paper's experiments: the rungs of Table 3, the hubness of Table 4 and the sweep of Figure 6.

As in the paper, the rungs with A adapt on the test pictures that are known to be unseen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from rimsight.errors import DataError
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.examples import Texts
from rimsight.vision.arrays import Floats, Indices
from rimsight_export.evaluation.metrics import classwise_accuracy, generalised_scores
from rimsight_export.paper.adaptation import adapt
from rimsight_export.paper.calibration import Outcome, fit_gamma, mean_h, outcome_of
from rimsight_export.paper.hyperparameters import HUBS, RHO_SWEEP, Hyperparameters
from rimsight_export.paper.network import fit_network
from rimsight_export.paper.problem import Problem, Trial, class_trials, hold_out, numbered

_STRONG_DECAY = 0.1  # tried beside the printed value, at which the seen classes are fitted almost exactly
_RHOS = (1e-3, 10.0)  # tried beside the printed value; 10 is the best of the paper's Figure 6


@dataclass(frozen=True)
class Split:
    """A class that has test pictures and no training pictures is unseen. Rows with neither are ignored."""

    train_features: Floats  # [n, d]
    train_labels: Texts  # [n]
    test_features: Floats  # [m, d]
    test_labels: Texts  # [m]
    table: AttributeTable
    validation: tuple[str, ...] = ()  # seen classes to hold out for fitting; by default, several in turn


@dataclass(frozen=True)
class Rung:
    name: str
    relational: bool = False
    adapted: bool = False
    calibrated: bool = False


_DEM_R = Rung("DEM+R", relational=True)
RUNGS = (
    Rung("DEM"),
    _DEM_R,
    Rung("DEM+RC", relational=True, calibrated=True),  # not in Table 3: the most that needs no test picture
    Rung("DEM+RA", relational=True, adapted=True),
    Rung("DEM+RAC", relational=True, adapted=True, calibrated=True),
)


@dataclass(frozen=True)
class Figures:
    """Class-wise accuracies from 0 to 1, and the hyperparameters that gave them."""

    tu: float  # on unseen classes, when only they compete
    gs: float
    gu: float
    h: float
    hubness: float
    decay: float
    rho: float
    gamma: float


def run_rungs(split: Split, printed: Hyperparameters = HUBS, seed: int = 0) -> dict[str, dict[str, Figures]]:
    """Figures by rung, under "printed" and "fitted". Fitting reads the training pictures only."""
    names, trial = _to_trial(split)
    if split.validation:
        trials = [hold_out(trial.problem, [names.index(name) for name in split.validation], seed)]
    else:
        trials = class_trials(trial.problem, seed)
    final, practice = _Solver(trial, seed), [_Solver(each, seed) for each in trials]
    return {
        "printed": {rung.name: final.figures(rung, printed) for rung in RUNGS},
        "fitted": {rung.name: final.figures(rung, _fit(rung, printed, practice)) for rung in RUNGS},
    }


def sweep_rho(split: Split, printed: Hyperparameters = HUBS, seed: int = 0) -> dict[float, Figures]:
    """DEM+R at each rho of the paper's sweep, after DEM at rho 0."""
    solver = _Solver(_to_trial(split)[1], seed)
    return {rho: solver.figures(_DEM_R, replace(printed, rho=rho)) for rho in (0.0, *RHO_SWEEP)}


def hubness(nearest: Indices, prototype_count: int) -> float:
    """The skewness of N1, which counts for each prototype the pictures [n] that it is nearest to."""
    deviations = np.bincount(nearest, minlength=prototype_count) - len(nearest) / prototype_count
    return float(np.mean(deviations**3) / np.mean(deviations**2) ** 1.5) if deviations.any() else 0.0


def _to_trial(split: Split) -> tuple[tuple[str, ...], Trial]:
    trained, tested = set(split.train_labels.tolist()), set(split.test_labels.tolist())
    if not tested - trained or not tested & trained:
        raise DataError("The test pictures must hold both seen and unseen classes.")
    kept = [name in trained | tested for name in split.table.classes]
    names = tuple(np.array(split.table.classes)[kept].tolist())
    table = replace(split.table, classes=names, rows=split.table.rows[kept])
    problem = Problem(table.rows, numbered(split.train_features, split.train_labels, table))
    return names, Trial(problem, numbered(split.test_features, split.test_labels, table))


def _switched(rung: Rung, settings: Hyperparameters) -> Hyperparameters:
    """The settings, with the parts that the rung lacks turned off."""
    rho, gamma = settings.rho if rung.relational else 0.0, settings.gamma if rung.calibrated else 1.0
    return replace(settings, rho=rho, gamma=gamma)


class _Solver:
    """Solves one trial, and keeps the networks and adaptations that rungs have in common."""

    def __init__(self, trial: Trial, seed: int) -> None:
        self._trial, self._seed = trial, seed
        self._unseen_pictures = ~trial.problem.seen[trial.test.classes]
        self._prototypes: dict[Hyperparameters, Floats] = {}
        self._outcomes: dict[tuple[Hyperparameters, bool], Outcome] = {}

    def outcome(self, rung: Rung, settings: Hyperparameters) -> Outcome:
        problem, key = self._trial.problem, replace(_switched(rung, settings), gamma=1.0)
        if key not in self._prototypes:
            self._prototypes[key] = fit_network(problem, key, self._seed)(problem.rows)
        if (key, rung.adapted) not in self._outcomes:
            prototypes = self._prototypes[key]
            if rung.adapted:
                pictures = self._trial.test.features[self._unseen_pictures]
                prototypes, _ = adapt(prototypes, problem.seen, pictures)
            self._outcomes[key, rung.adapted] = outcome_of(self._trial, prototypes)
        return self._outcomes[key, rung.adapted]

    def figures(self, rung: Rung, settings: Hyperparameters) -> Figures:
        outcome, used, unseen = self.outcome(rung, settings), _switched(rung, settings), self._unseen_pictures
        predictions = outcome.predictions(used.gamma)
        scores = generalised_scores(outcome.truth, predictions, np.flatnonzero(~outcome.seen))
        tu = classwise_accuracy(outcome.truth[unseen], outcome.nearest_among(~outcome.seen)[0][unseen])
        skew = hubness(predictions[unseen], len(outcome.seen))
        return Figures(tu, scores.gs, scores.gu, scores.h, skew, used.decay, used.rho, used.gamma)


def _fit(rung: Rung, printed: Hyperparameters, practice: Sequence[_Solver]) -> Hyperparameters:
    """The settings with the rung's best mean H in practice. The printed ones win a tie."""
    if not practice:
        return printed
    scores: dict[Hyperparameters, float] = {}
    for decay, rho in product((printed.decay, _STRONG_DECAY), (printed.rho, *_RHOS)):
        settings = replace(printed, decay=decay, rho=rho)
        outcomes = [solver.outcome(rung, settings) for solver in practice]
        gamma = fit_gamma(outcomes) if rung.calibrated else 1.0
        scores[replace(settings, gamma=gamma)] = mean_h(outcomes, np.array([gamma]))[0]
    return max(scores, key=scores.__getitem__)
