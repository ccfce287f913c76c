"""The recogniser on made-up features, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from rimsight.learning.examples import Examples
from rimsight.learning.gallery_fit import assign_folds
from rimsight.learning.grouping import MOST_CLUSTERED, split_into_groups
from rimsight.learning.logistic import fit_logistic
from rimsight.learning.recogniser_fit import fit_recogniser

WIDTH = 60


def cloud(labels, count, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    centres = [
        3 + spread * np.random.default_rng(list(label.encode())).standard_normal(WIDTH) for label in labels
    ]
    features = np.repeat(centres, count, axis=0) + 0.5 * rng.standard_normal((len(labels) * count, WIDTH))
    names = np.char.add(f"{seed}-", np.arange(len(features)).astype(str))
    return Examples(
        features.astype(np.float32), np.repeat(labels, count), names, names, np.ones(len(names), "f"), names
    )


def labels_given(recogniser, examples):
    return np.array([recogniser.name(features).label for features in examples.features])


@pytest.mark.parametrize("labels", [["a"], ["a", "b"], list("abcdef")])
def test_seen_classes_are_named_and_a_stranger_is_unknown(labels):
    recogniser = fit_recogniser(cloud(labels, 80, 0), None).recogniser
    fresh = cloud(labels, 200, 1)
    assert np.mean(labels_given(recogniser, fresh) == fresh.labels) >= 0.94
    assert np.mean(labels_given(recogniser, cloud(["stranger"], 100, 2)) == "unknown") >= 0.95


def test_repeated_shots_do_not_make_the_gate_too_tight():
    once = cloud(list("abc"), 25, 0)
    shots = once[np.repeat(np.arange(len(once)), 4)]
    noise = np.random.default_rng(3).normal(0, 0.03, shots.features.shape).astype(np.float32)
    shots = replace(shots, features=shots.features + noise)
    folds = assign_folds(
        shots.features, np.unique(shots.labels, return_inverse=True)[1], np.arange(len(shots))
    )
    assert (np.ptp(folds.reshape(-1, 4), axis=1) == 0).all()
    fresh = cloud(list("abc"), 200, 1)
    assert np.mean(labels_given(fit_recogniser(shots, None).recogniser, fresh) == fresh.labels) >= 0.93


def test_confidence_falls_where_classes_overlap():
    recogniser = fit_recogniser(cloud(list("abcd"), 200, 0, spread=0.15), None).recogniser
    fresh = cloud(list("abcd"), 300, 1, spread=0.15)
    confidence = np.array([recogniser.name(features).confidence for features in fresh.features])
    right = labels_given(recogniser, fresh) == fresh.labels
    assert 0.6 < right.mean() < 0.95
    assert confidence[right].mean() > confidence[~right].mean() + 0.1
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_logistic_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    cues, weights = rng.standard_normal((300, 3)), rng.uniform(0.1, 2, 300)
    right = cues @ rng.normal(0, 3, 3) > rng.logistic(size=300)
    expected = LogisticRegression(C=2, fit_intercept=False, tol=1e-9).fit(cues, right, weights).coef_[0]
    np.testing.assert_allclose(fit_logistic(cues, right, weights, np.zeros(3), pull=0.5), expected, atol=1e-3)


def test_more_pictures_than_are_clustered_still_find_their_groups():
    examples = cloud(list("abc"), MOST_CLUSTERED // 2, 0)
    groups = split_into_groups(examples.features, 3)
    assert len(set(zip(groups, examples.labels, strict=True))) == len(set(groups)) == 3
