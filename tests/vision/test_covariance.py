import numpy as np
import pytest
from pyriemann.estimation import Covariances
from pyriemann.geometry.distance import distance_logeuclid

from rimsight.vision.covariance import log_euclidean, region_covariances

seeds = pytest.mark.parametrize("seed", range(25))


def scene(seed):
    """Correlated planes, and labels in runs of any length, some of them hidden."""
    rng = np.random.default_rng(seed)
    depth, height, width, count, longest = rng.integers(1, [12, 90, 90, 6, 700])
    planes = np.tensordot(rng.normal(size=(depth, depth)), rng.normal(size=(depth, height, width)), 1)
    runs = np.repeat(rng.integers(-1, count, height * width), rng.integers(1, 2 + longest * (seed % 2), 1)[0])
    return planes.astype(np.float32), runs[: height * width].reshape(height, width).astype(np.int32), count


def of_all(planes):
    return region_covariances(planes.astype(np.float32), np.zeros(planes.shape[1:], np.int32), 1)[0][0]


@seeds
def test_covariances_and_means_agree_with_numpy(seed):
    planes, labels, count = scene(seed)
    covariances, means = region_covariances(planes, labels, count + 1)
    for region in np.unique(labels[labels >= 0]):
        samples = planes[:, labels == region].astype(float)
        np.testing.assert_allclose(covariances[region], np.atleast_2d(np.cov(samples, bias=True)), atol=1e-4)
        np.testing.assert_allclose(means[region], samples.mean(axis=1), atol=1e-5)
    assert (covariances == covariances.mT).all()
    assert not covariances[count].any()


@seeds
def test_covariances_and_their_distance_agree_with_pyriemann(seed):
    rng = np.random.default_rng(seed)
    planes = rng.standard_normal((6, 40, 50), np.float32).cumsum(axis=0)
    labels = (planes[0] > 0.3).astype(np.int32)
    ours = region_covariances(planes, labels, 2)[0]
    theirs = [
        Covariances("scm").transform(planes[np.newaxis, :, labels == n].astype(float))[0] for n in (0, 1)
    ]
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    first, second = log_euclidean(ours, ridge=0)
    assert np.linalg.norm(first - second) == pytest.approx(distance_logeuclid(*theirs), rel=1e-4)


@seeds
def test_pixels_of_no_region_have_no_influence(seed):
    planes, labels, count = scene(seed)
    spoilt = np.where((labels < 0) | (labels == count - 1), np.float32(np.nan), planes)
    before, after = (region_covariances(each, labels, count - 1) for each in (planes, spoilt))
    assert all(map(np.array_equal, before, after))


def test_a_faint_texture_on_a_bright_16_bit_ground_keeps_its_variance():
    planes = 65534 + (np.random.default_rng(0).random((3, 500, 500)) < 0.01)
    np.testing.assert_allclose(of_all(planes), np.cov(planes.reshape(3, -1), bias=True), atol=1e-7)


def test_an_odd_first_pixel_costs_no_accuracy():
    planes = np.random.default_rng(0).integers(65000, 65010, (2, 300, 300))
    planes[:, 0, 0] = 0
    np.testing.assert_allclose(of_all(planes), np.cov(planes.reshape(2, -1), bias=True), rtol=1e-3)


@pytest.mark.parametrize("side", [1, 2, 3, 100])
def test_a_flat_region_has_no_variance_and_a_finite_logarithm(side):
    covariance = of_all(np.full((2, side, side), 0.7))
    assert not covariance.any()
    np.testing.assert_allclose(log_euclidean(covariance, ridge=np.exp(-9)), [-9, 0, -9])


def test_labels_of_another_size_are_refused():
    with pytest.raises(ValueError, match="differ in size"):
        region_covariances(np.zeros((2, 4, 6), np.float32), np.zeros((6, 4), np.int32), 1)
