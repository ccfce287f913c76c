import os
import subprocess
import sys

import numpy as np
import pytest

from rimsight.vision.embedding import Embedding, project
from rimsight.vision.nearest import nearest_per_class
from rimsight.vision.pooling import channel_moments, pool

seeds = pytest.mark.parametrize("seed", range(20))


@seeds
def test_calibrated_nearest_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    count, width, class_count = rng.integers(1, [200, 300, 12])
    references = rng.standard_normal((count, width), np.float32)
    query = rng.standard_normal(width, np.float32)
    classes = rng.integers(class_count, size=count)
    scales = rng.uniform(0.5, 2, count).astype(np.float32)

    distances, rows = nearest_per_class(query, references, classes, scales, class_count)

    expected = scales * np.linalg.norm(references.astype(float) - query, axis=1)
    for label in range(class_count):
        own = np.where(classes == label, expected, np.inf)
        assert distances[label] == pytest.approx(own.min(), rel=1e-5)
        assert rows[label] == (own.argmin() if label in classes else -1)


def test_a_query_that_is_not_a_number_is_near_nothing():
    ones = np.ones((2, 3), np.float32)
    distances, rows = nearest_per_class(ones[0] * np.nan, ones, np.arange(2), ones[0, :2].copy(), 2)
    assert np.isinf(distances).all()
    assert (rows == -1).all()


@seeds
def test_moments_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    feature_map = rng.exponential(size=rng.integers(2, [40, 40, 70])).astype(np.float32)
    expected = [feature_map.mean(axis=(0, 1), dtype=float), feature_map.std(axis=(0, 1), dtype=float)]
    even = np.full(feature_map.shape[:2], 0.5, np.float32)
    np.testing.assert_allclose(channel_moments(feature_map, even), expected, rtol=1e-3)


def test_centred_pooling_heeds_the_middle_and_not_the_corners():
    feature_map = np.zeros((16, 16, 2), np.float32)
    feature_map[6:10, 6:10, 0] = feature_map[:4, :4, 1] = 1
    middle, corner = pool([feature_map], "centred")[:2]
    assert middle > 10 * corner


def test_flat_and_negative_maps_pool_to_finite_features():
    features = pool([np.full((32, 32, 2), -0.3, np.float32)], "moments")
    np.testing.assert_allclose(features, [-(0.3**0.5)] * 2 + [0, 0], atol=0.05)


@seeds
def test_one_picture_embeds_as_it_does_in_a_batch(seed):
    rng = np.random.default_rng(seed)
    width, kept = int(rng.integers(20, 90)), int(rng.integers(1, 15))
    axes = np.ascontiguousarray(np.linalg.qr(rng.standard_normal((width, kept)))[0].T, np.float32)
    centre, spread = rng.uniform(0.5, 2, (2, width)).astype(np.float32)
    embedding = Embedding(centre, spread, axes, rng.uniform(0.5, 2, kept + 1).astype(np.float32))
    features = rng.standard_normal((3, width), np.float32)

    np.testing.assert_allclose(project(features[0], axes), axes @ features[0], atol=1e-5)
    np.testing.assert_allclose(embedding(features[0]), embedding(features)[0], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(embedding(features), axis=1), 1, rtol=1e-5)


def test_an_emptied_cache_does_not_stop_the_next_start(tmp_path):
    def start():
        command = [sys.executable, "-c", "import rimsight.vision.embedding"]
        return subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).returncode

    assert start() == 0
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert start() == 0
