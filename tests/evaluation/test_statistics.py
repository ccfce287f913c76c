import pytest
from scipy.stats import binomtest

from rimsight_export.evaluation.calibration_error import expected_calibration_error
from rimsight_export.evaluation.proportion import Proportion


@pytest.mark.parametrize(("count", "total"), [(0, 1), (1, 1), (0, 20), (7, 20), (20, 20), (998, 1000)])
def test_bounds_are_those_of_the_exact_binomial_test(count, total):
    share = Proportion.of(count, total)
    assert (share.low, share.high) == pytest.approx(tuple(binomtest(count, total).proportion_ci()))


def test_calibration_error_weighs_each_bin_and_lets_none_cancel_another():
    confidences, right = [1.0, 0.9, 0.95, 0.25], [True, False, True, True]
    assert expected_calibration_error(confidences, right) == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 0.75 / 4)


def test_confidence_that_matches_accuracy_has_no_error():
    assert expected_calibration_error([0.75] * 4, [True, True, True, False]) == pytest.approx(0)
