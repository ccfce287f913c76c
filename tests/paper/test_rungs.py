from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

from rimsight.errors import DataError
from rimsight_export.paper.hyperparameters import HUBS
from rimsight_export.paper.problem import Problem, class_trials, numbered
from rimsight_export.paper.rungs import Split, hubness, run_rungs, sweep_rho

SMALL = replace(HUBS, hidden=64)


@pytest.fixture(scope="module")
def split(world):
    return Split(
        *world.draw(world.seen, 12, seed=1), *world.draw(world.table.classes, 10, seed=2), world.table
    )


@pytest.fixture(scope="module")
def rungs(split):
    return run_rungs(split, SMALL)


def test_each_rung_turns_on_its_own_parts(rungs):
    assert {name: (row.rho, row.gamma) for name, row in rungs["printed"].items()} == {
        "DEM": (0, 1),
        "DEM+R": (0.1, 1),
        "DEM+RC": (0.1, 1.1),
        "DEM+RA": (0.1, 1),
        "DEM+RAC": (0.1, 1.1),
    }
    assert rungs["fitted"]["DEM+RAC"].h > 0.95


def test_adaptation_mends_a_shift_of_the_unseen_classes(world, split):
    towards_seen = world.means[world.seen[0]] - np.mean(
        [world.means[label] for label in world.unseen], axis=0
    )
    shift = np.isin(split.test_labels, world.unseen)[:, None] * towards_seen.astype(np.float32)
    printed = run_rungs(replace(split, test_features=split.test_features + shift), SMALL)["printed"]
    assert printed["DEM+R"].gu < 0.6
    assert printed["DEM+RA"].gu > 0.95


def test_test_pictures_have_no_say_in_the_fitted_values(split, rungs):
    spoilt = run_rungs(replace(split, test_features=split.test_features[::-1]), SMALL)
    for row, other in zip(rungs["fitted"].values(), spoilt["fitted"].values(), strict=True):
        assert (row.decay, row.rho, row.gamma) == (other.decay, other.rho, other.gamma)
        assert other.h < row.h


def test_practice_tests_on_pictures_that_it_did_not_train_on(split):
    problem = Problem(split.table.rows, numbered(split.train_features, split.train_labels, split.table))
    trials = class_trials(problem, seed=0)
    assert np.sum([~trial.problem.seen for trial in trials], axis=0).tolist().count(1) == 8
    for trial in trials:
        assert set(trial.test.classes) == set(range(9))
        assert not set(trial.test.features[:, 0]) & set(trial.problem.train.features[:, 0])


def test_the_sweep_passes_through_the_printed_rungs(split, rungs):
    sweep = sweep_rho(split, SMALL)
    assert list(sweep) == [0, 0.001, 0.01, 0.1, 1, 10, 100]
    assert (sweep[0], sweep[0.1]) == (rungs["printed"]["DEM"], rungs["printed"]["DEM+R"])


def test_hubness_is_the_skewness_of_the_counts():
    assert hubness(np.array([0, 0, 0, 0, 1, 2]), 4) == pytest.approx(scipy.stats.skew([4, 1, 1, 0]))
    assert hubness(np.arange(4), 4) == 0


def test_a_split_with_nothing_unseen_is_refused(split):
    with pytest.raises(DataError, match="both seen and unseen"):
        run_rungs(replace(split, test_features=split.train_features, test_labels=split.train_labels))
