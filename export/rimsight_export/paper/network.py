"""The attribute-to-feature network f(a) = relu(a W1 + b1) W2 + b2, and its training (equations 1 to 4).

With k seen classes, their shares w [k] of the pictures, their means M [k, d] and their outputs P [k, d]:

    L1 = sum_u w_u |P_u - M_u|^2 + decay (|W1|^2 + |b1|^2 + |W2|^2)
    L2 = sum_uv (|P_u - P_v|^2 - |M_u - M_v|^2)^2

A class has one input, so this L1 differs from the paper's mean over pictures by a constant. Two more facts
make L1 + rho L2 quick to minimise. Outputs that start in the span of the means get no gradient out of it,
so they need k coordinates, not d. And the least W2 that gives P has a closed form, so the search is over P
and the first layer in turn. That keeps the stiff rho L2 from stalling the first layer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.optimize

from rimsight.vision.arrays import Floats
from rimsight_export.paper.hyperparameters import Hyperparameters
from rimsight_export.paper.problem import Doubles, Problem

_ROUNDS = 2
_STEPS = 20  # of L-BFGS, for each block in a round
_JITTER = 1e-6  # relative; lets two classes have the same hidden activations


@dataclass(frozen=True)
class Network:
    """W2 is kept as the product of `second` and `basis`."""

    first: Floats  # [attributes, hidden]
    first_bias: Floats  # [hidden]
    second: Floats  # [hidden, k]
    basis: Floats  # [k, d], orthonormal
    second_bias: Floats  # [d]

    def __call__(self, rows: Floats) -> Floats:
        hidden = np.maximum(rows @ self.first + self.first_bias, 0)
        return np.asarray(hidden @ self.second @ self.basis + self.second_bias)


def fit_network(problem: Problem, settings: Hyperparameters, seed: int) -> Network:
    shares = problem.counts[problem.seen] / problem.counts.sum()
    origin = shares @ problem.means
    basis, triangle = np.linalg.qr((problem.means - origin).T)
    means = triangle.T
    inputs = np.column_stack([problem.rows[problem.seen], np.ones(len(means))])
    first = _first_guess(inputs, means, settings.hidden, seed)
    outputs = means
    for _ in range(_ROUNDS):
        first = _fit_first_layer(first, inputs, outputs)
        outputs = _fit_outputs(means, shares, _output_cost(_activate(inputs, first)), settings)
    hidden = _activate(inputs, first)
    second = hidden.T @ _output_cost(hidden) @ outputs
    bias = origin + basis @ (outputs - hidden @ second).mean(axis=0)
    parts = first[:-1], first[-1], second, basis.T, bias
    return Network(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _activate(inputs: Doubles, first: Doubles) -> Doubles:
    return np.maximum(inputs @ first, 0)


def _output_cost(hidden: Doubles) -> Doubles:
    """Q [k, k], such that W2 = H' Q P is the least that gives outputs P from H, and |W2|^2 = tr(P' Q P).

    It is the pseudo-inverse of the centred H H', because b2 is free.
    """
    count = len(hidden)
    centring = np.eye(count) - 1 / count
    gram = hidden @ hidden.T
    jitter = _JITTER * (np.trace(gram) / count or 1) * np.eye(count)
    return np.asarray(centring @ np.linalg.solve(centring @ gram @ centring + jitter, centring))


def _first_guess(inputs: Doubles, means: Doubles, width: int, seed: int) -> Doubles:
    """Random, and scaled so that both layers have the same norm, as they do at any minimum."""
    first = np.random.default_rng(seed).standard_normal((inputs.shape[1], width))
    second_norm = np.sum(means * (_output_cost(_activate(inputs, first)) @ means))
    return np.asarray(first * (abs(second_norm) / np.sum(first**2)) ** 0.25)


def _fit_first_layer(start: Doubles, inputs: Doubles, outputs: Doubles) -> Doubles:
    """The first layer, with its bias as the last row, that gives these outputs with the least weights."""

    def squared_weights(first: Doubles) -> tuple[float, Doubles]:
        hidden = _activate(inputs, first)
        dual = _output_cost(hidden) @ outputs
        pull = (dual @ dual.T @ hidden) * (hidden > 0)
        return float(np.vdot(first, first) + np.vdot(dual, outputs)), 2 * (first - inputs.T @ pull)

    return _minimise(squared_weights, start)


def _fit_outputs(means: Doubles, shares: Doubles, cost: Doubles, settings: Hyperparameters) -> Doubles:
    """The outputs that minimise L1 + rho L2 for a fixed first layer."""
    if not settings.rho:
        return np.asarray(np.linalg.solve(np.diag(shares) + settings.decay * cost, shares[:, None] * means))
    wanted = _squared_distances(means)

    def loss(outputs: Doubles) -> tuple[float, Doubles]:
        misses = outputs - means
        pull, decay = shares[:, None] * misses, settings.decay * cost @ outputs
        strain = _squared_distances(outputs) - wanted
        value = np.vdot(pull, misses) + np.vdot(decay, outputs) + settings.rho * np.vdot(strain, strain)
        tension = strain.sum(axis=1, keepdims=True) * outputs - strain @ outputs
        return value, 2 * (pull + decay) + 8 * settings.rho * tension

    return _minimise(loss, means)


def _squared_distances(points: Doubles) -> Doubles:
    gram = points @ points.T
    return np.asarray(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram)


def _minimise(objective: Callable[[Doubles], tuple[float, Doubles]], start: Doubles) -> Doubles:
    def flat(point: Doubles) -> tuple[float, Doubles]:
        value, gradient = objective(point.reshape(start.shape))
        return value, gradient.ravel()

    options = {"maxiter": _STEPS, "maxcor": 3, "gtol": 0}
    found = scipy.optimize.minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x).reshape(start.shape)
