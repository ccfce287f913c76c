from dataclasses import replace

import numpy as np
import pytest
import torch

from rimsight_export.paper.hyperparameters import HUBS
from rimsight_export.paper.network import fit_network
from rimsight_export.paper.problem import Problem, numbered

SMALL = replace(HUBS, hidden=64, decay=0.1)


@pytest.fixture(scope="module")
def problem(world):
    features, labels = world.draw(world.seen[:5], [3, 5, 8, 13, 21], seed=1)
    return Problem(world.table.rows, numbered(features, labels, world.table))


def printed_losses(weights, problem, decay):
    """L1 and L2 as the paper writes them: over pictures, and in the whole feature space."""
    first, first_bias, second, second_bias = weights
    outputs = torch.relu(torch.tensor(problem.rows) @ first + first_bias) @ second + second_bias
    misses = outputs[problem.train.classes] - torch.tensor(problem.train.features)
    penalty = decay * sum(part.square().sum() for part in weights[:3])
    seen, means = outputs[problem.seen], torch.tensor(problem.means)
    strain = (seen[:, None] - seen).square().sum(2) - (means[:, None] - means).square().sum(2)
    return misses.square().sum(1).mean() + penalty, strain.square().sum()


def fitted_weights(problem, settings):
    network = fit_network(problem, settings, seed=0)
    parts = network.first, network.first_bias, network.second @ network.basis, network.second_bias
    return [torch.tensor(part, requires_grad=True) for part in parts]


@pytest.mark.parametrize("rho", [0, 1e-3, 0.1])
def test_plain_gradient_descent_cannot_better_the_fit(problem, rho):
    weights = fitted_weights(problem, replace(SMALL, rho=rho))
    optimiser, totals = torch.optim.Adam(weights, lr=1e-3), []
    for _ in range(200):
        optimiser.zero_grad()
        pointwise, structural = printed_losses(weights, problem, SMALL.decay)
        total = pointwise + rho * structural
        total.backward()
        optimiser.step()
        totals.append(total.item())
    assert min(totals) > 0.99 * totals[0]


def test_rho_matches_the_distances_between_classes(problem):
    plain, matched = (
        printed_losses(fitted_weights(problem, replace(SMALL, rho=rho)), problem, 0)[1] for rho in (0, 0.1)
    )
    assert matched < plain / 100


def test_classes_with_the_same_row_get_one_prototype_between_them(problem):
    rows = problem.rows.copy()
    rows[1] = rows[0]
    prototypes = fit_network(Problem(rows, problem.train), replace(HUBS, rho=0), seed=0)(rows)
    between = np.average(problem.means[:2], axis=0, weights=problem.counts[:2])
    assert np.linalg.norm(prototypes[0] - between) < 0.1 * np.linalg.norm(problem.means[0] - problem.means[1])
