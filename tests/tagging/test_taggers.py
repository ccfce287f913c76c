import numpy as np

from rimsight.learning.tagging.fusion_fit import f1_of_means
from rimsight.learning.tagging.ranking_fit import fit_ranking
from rimsight.learning.tagging.taggers_fit import fit_regression
from rimsight.vision.embedding import unit
from rimsight.vision.tagging.appearance import Parts
from rimsight.vision.tagging.ranking import lead_over_dummy
from rimsight.vision.tagging.regression import likeness
from rimsight.vision.tagging.space import Space
from rimsight.vision.tagging.transfer import Transfer
from rimsight_export.tagging.spotter_fit import fit_spotter


def plain_space(length):
    return Space(np.zeros(length, np.float32), np.eye(length, dtype=np.float32))


def test_transfer_compares_a_block_only_with_those_at_its_position():
    sky, grass = np.eye(2, dtype=np.float32)
    transfer = Transfer(plain_space(2), np.array([[sky, grass], [grass, sky]]), np.eye(2, dtype=bool))
    assert transfer(Parts(np.array([sky, grass]), np.float32([0.5, 0.5])))[0] > 0.99
    assert transfer(Parts(np.array([grass, sky]), np.float32([0.5, 0.5])))[1] > 0.99
    assert transfer(Parts(np.array([sky, sky]), np.float32([0.5, 0])))[0] > 0.99


def test_sub_concepts_learn_a_tag_with_opposite_looks_and_the_dummy_cuts_off():
    rng = np.random.default_rng(0)
    has = rng.random((300, 3)) < 0.4
    bags = rng.normal(0, 0.08, (300, 4, 7)).astype(np.float32)
    bags[..., -1] = 1
    for picture, tag in np.argwhere(has):
        bags[picture, tag, tag] += rng.choice([-1, 1])
    weights = fit_ranking(list(bags[:200]), has[:200], seed=0)
    assert weights.shape == (4, 5, 7)
    assert np.mean([lead_over_dummy(bag, weights) > 0 for bag in bags[200:]] == has[200:]) > 0.95


def test_held_out_regression_equals_fitting_without_the_group():
    rng = np.random.default_rng(0)
    wholes, has = unit(rng.normal(size=(30, 6)).astype(np.float32)), rng.random((30, 3)) < 0.4
    groups = np.arange(30) // 3
    held_out = fit_regression(wholes, np.zeros(6, np.float32), plain_space(6), has, groups)[1]
    kernel, usual = likeness(wholes @ wholes.T), has.mean(axis=0)
    expected = kernel[:3, 3:] @ np.linalg.solve(kernel[3:, 3:] + 0.1 * np.eye(27), has[3:] - usual) + usual
    np.testing.assert_allclose(held_out[:3], expected, atol=1e-4)


def test_the_spotter_finds_three_cells_in_two_hundred():
    rng = np.random.default_rng(0)
    has, cells = rng.random((80, 2)) < 0.5, rng.normal(size=(80, 200, 8)).astype(np.float32)
    for picture, tag in np.argwhere(has):
        cells[picture, rng.permutation(200)[:3], tag] += 8
    held_out = fit_spotter(list(cells), has, np.arange(80), seed=0)[1]
    assert np.mean((held_out > 0) == has) > 0.95


def test_f1_is_of_the_means_over_tags():
    has, given = np.array([[1, 1], [0, 1]], bool), np.array([[1, 0], [1, 0]], bool)
    assert f1_of_means(given, has) == 2 * 0.25 * 0.5 / 0.75
