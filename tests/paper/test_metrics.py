import numpy as np
import pytest

from rimsight_export.evaluation.metrics import classwise_accuracy, generalised_scores, harmonic_mean


def test_a_large_class_counts_no_more_than_a_small_one():
    assert classwise_accuracy(np.array(list("aaab")), np.array(list("aaaa"))) == pytest.approx(0.5)


def test_scores_keep_seen_and_unseen_apart_and_count_unknown_as_wrong():
    scores = generalised_scores(np.array(list("aabbcc")), np.array([*"aabac", "unknown"]), {"c"})
    assert (scores.gs, scores.gu, scores.h) == pytest.approx((0.75, 0.5, 0.6))


def test_h_agrees_with_the_papers_headline():
    assert harmonic_mean(0.546, 0.486) == pytest.approx(0.514, abs=5e-4)
    assert harmonic_mean(0, 0) == 0


def test_gu_and_h_are_undefined_without_unseen_pictures():
    scores = generalised_scores(np.array(["a"]), np.array(["a"]), [])
    assert scores.gs == 1
    assert np.isnan([scores.gu, scores.h]).all()
