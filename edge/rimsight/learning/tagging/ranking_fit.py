"""Training the ranking model by the paper's algorithm."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.jit import kernel
from rimsight.vision.tagging.ranking import SUB_CONCEPTS, key_instance

_FIRST_STEP = 0.03
_DECAY = 0.001 * 1e-4  # the paper's step is r0 / (1 + 0.001 eta t)
_LONGEST = 4.0  # of a sub-concept's weights
_ROUNDS = 10
_LEAST_STEPS = 3000  # in a round, so that a small set is learnt too
_MOST_TRIES = 64


def fit_ranking(bags: Sequence[Floats], has: NDArray[np.bool_], seed: int) -> Floats:
    """`has` is [pictures, tags]. Returns Ranking.weights, averaged over the later rounds."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *map(len, bags)])
    instances = np.concatenate(bags)
    shape = (has.shape[1] + 1, SUB_CONCEPTS, instances.shape[1])
    weights = rng.normal(0, 0.3 * shape[2] ** -0.5, shape).astype(np.float32)
    with_dummy = np.hstack([has, np.ones((len(has), 1), np.bool_)])
    pairs = np.argwhere(with_dummy)
    steps = max(len(pairs), _LEAST_STEPS)
    total = np.zeros_like(weights)
    for number in range(_ROUNDS):
        drawn = pairs[rng.permutation(steps) % len(pairs)]
        _descend(weights, instances, starts, with_dummy, drawn, number * steps, int(rng.integers(2**31)))
        total += weights * (number >= _ROUNDS // 2)
    return total / np.float32(_ROUNDS - _ROUNDS // 2)


@kernel("void(f4[::1], f4[::1], f4)")
def _move(concept: Floats, instance: Floats, step: np.float32) -> None:
    squared = np.float32(0)
    for axis in range(len(concept)):
        concept[axis] += step * instance[axis]
        squared += concept[axis] * concept[axis]
    if squared > _LONGEST**2:
        concept *= np.float32(_LONGEST / np.sqrt(squared))


@kernel("void(f4[:, :, ::1], f4[:, ::1], i8[::1], b1[:, ::1], i8[:, ::1], i8, i8)")
def _descend(
    weights: Floats,
    instances: Floats,
    starts: Indices,
    has: NDArray[np.bool_],
    pairs: Indices,
    done: int,
    seed: int,
) -> None:
    """A picture's tags are to lead the dummy by 1, and both are to lead the other tags."""
    np.random.seed(seed)
    dummy = len(weights) - 1
    rivals = np.empty(len(weights), np.int64)
    harmonic = np.cumsum(1 / np.arange(1, len(weights) + 1))
    for number in range(len(pairs)):
        picture, label = pairs[number, 0], pairs[number, 1]
        bag = instances[starts[picture] : starts[picture + 1]]
        count = 0
        for other in range(len(weights)):
            if other != label and (other == dummy or not has[picture, other]):
                rivals[count] = other
                count += 1
        score, instance, concept = key_instance(bag, weights[label])
        for tries in range(1, min(count, _MOST_TRIES) + 1):
            rival = rivals[np.random.randint(count)]
            rival_score, rival_instance, rival_concept = key_instance(bag, weights[rival])
            if rival_score > score - 1:
                # The sooner a rival is found, the lower the tag ranks, and the more its loss weighs.
                step = np.float32(harmonic[count // tries - 1] * _FIRST_STEP / (1 + _DECAY * (done + number)))
                _move(weights[label, concept], bag[instance], step)
                _move(weights[rival, rival_concept], bag[rival_instance], -step)
                break
