"""`rimsight train --method paper`: from features to a recogniser for the device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.examples import Examples
from rimsight.vision.arrays import Floats
from rimsight.vision.naming import Basis
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight_export.evaluation.metrics import classwise_accuracy
from rimsight_export.paper.adaptation import adapt
from rimsight_export.paper.calibration import (
    Outcome,
    calibrated,
    distances_to,
    fit_gamma,
    fit_temperature,
    outcome_of,
)
from rimsight_export.paper.hyperparameters import HUBS
from rimsight_export.paper.network import fit_network
from rimsight_export.paper.network_graph import export_network
from rimsight_export.paper.problem import Mask, Problem, Trial, class_trials, numbered, picture_trials


@dataclass(frozen=True)
class PaperFit:
    recogniser: PrototypeRecogniser
    graph: bytes  # ONNX: attribute rows [r, a] to prototypes [r, d], in scaled features and not adapted
    accuracy: float  # class-wise, from 0 to 1: cross-validated among the seen classes alone


def fit_paper(examples: Examples, table: AttributeTable, unlabelled: Floats | None, seed: int) -> PaperFit:
    """DEM+R with a fitted gamma, adapted to `unlabelled` [o, d] if that is given. Every label needs a row."""
    order = np.argsort(table.classes)
    table = AttributeTable(table.attributes, tuple(sorted(table.classes)), table.rows[order])
    # The loss mixes squares with fourth powers, so one rho suits all backbones only at one scale.
    scale = 1 / (float(np.sqrt(np.mean(np.square(examples.features, dtype=np.float64)))) or 1)
    problem = Problem(table.rows, numbered(examples.features * scale, examples.labels, table))
    # On one thread, sums are made in one order, and the same input gives the same bytes.
    with threadpool_limits(1):
        graph, prototypes = export_network(fit_network(problem, HUBS, seed), table.rows)
        closed = [outcome_of(trial, _prototypes(trial, seed)) for trial in picture_trials(problem, seed)]
        practice = [(trial, _prototypes(trial, seed)) for trial in class_trials(problem, seed)]
        outcomes = [outcome_of(*pair) for pair in practice]
        gamma = fit_gamma(outcomes)
        moved = np.zeros_like(problem.seen)
        if unlabelled is not None:
            prototypes, moved = _adapt_to_mixed(prototypes, problem.seen, gamma, unlabelled * scale)
        if moved.any():
            # Adapted prototypes lie far closer to their pictures, so the old gamma would starve seen classes.
            outcomes = [_adapted_outcome(*pair, gamma) for pair in practice]
            gamma = fit_gamma(outcomes)
        temperature = fit_temperature(outcomes or closed, gamma)
    bases = tuple(map(_basis, problem.seen, moved))
    recogniser = PrototypeRecogniser(table.classes, bases, scale, prototypes, gamma, temperature)
    return PaperFit(recogniser, graph, _accuracy(closed))


def _prototypes(trial: Trial, seed: int) -> Floats:
    return fit_network(trial.problem, HUBS, seed)(trial.problem.rows)


def _adapt_to_mixed(prototypes: Floats, seen: Mask, gamma: float, pool: Floats) -> tuple[Floats, Mask]:
    """Algorithm 1 gives every picture to an unseen class, so it gets only those that equation 8 does."""
    nearest = calibrated(distances_to(prototypes, pool), seen, gamma).argmin(axis=1)
    return adapt(prototypes, seen, pool[~seen[nearest]])


def _adapted_outcome(trial: Trial, prototypes: Floats, gamma: float) -> Outcome:
    return outcome_of(trial, _adapt_to_mixed(prototypes, trial.problem.seen, gamma, trial.test.features)[0])


def _basis(seen: bool, moved: bool) -> Basis:
    return "seen" if seen else "adapted" if moved else "described"


def _accuracy(outcomes: Sequence[Outcome]) -> float:
    truth = np.concatenate([outcome.truth for outcome in outcomes])
    return classwise_accuracy(truth, np.concatenate([outcome.predictions(1) for outcome in outcomes]))
