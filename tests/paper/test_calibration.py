import numpy as np
import pytest
import scipy.special

from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight_export.evaluation.metrics import generalised_scores
from rimsight_export.paper.calibration import Outcome, distances_to, fit_gamma, fit_temperature

SEEN = np.array([True, False, True, False])


@pytest.mark.parametrize("gamma", [0.8, 1, 1.3])
def test_benchmarks_name_pictures_as_the_device_does(gamma):
    rng = np.random.default_rng(0)
    prototypes, features = (rng.normal(100, size=(n, 5)).astype(np.float32) for n in (4, 200))
    outcome = Outcome(distances_to(prototypes, features), rng.integers(4, size=200), SEEN)
    device = PrototypeRecogniser(tuple("0123"), ("seen", "described") * 2, 1, prototypes, gamma, 1)
    named = np.array([int(device.name(picture).label) for picture in features])
    assert np.array_equal(outcome.predictions(gamma), named)
    expected = generalised_scores(outcome.truth, named, [1, 3]).h
    assert outcome.harmonic_means(np.array([gamma])) == pytest.approx([expected])


def test_gamma_lands_midway_between_seen_and_unseen_pictures():
    outcome = Outcome(np.array([[1.0, 4], [1, 2]]), np.array([0, 1]), SEEN[:2])
    assert fit_gamma([outcome]) == pytest.approx(np.sqrt(2 * 4), rel=0.03)


def test_the_temperature_that_made_the_labels_is_found():
    rng = np.random.default_rng(0)
    distances = rng.uniform(2, 4, size=(2000, 4))
    truth = rng.multinomial(1, scipy.special.softmax(-distances / 0.3, axis=1)).argmax(axis=1)
    assert fit_temperature([Outcome(distances, truth, SEEN)], gamma=1) == pytest.approx(0.3, rel=0.15)
