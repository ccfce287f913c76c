from dataclasses import astuple

import cv2
import numpy as np
import pytest

from rimsight.vision.covariance import log_euclidean
from rimsight.vision.crop_covariance import LENGTH, crop_covariance
from rimsight.vision.region_features import RIDGE, describe_regions
from rimsight.vision.segmentation import HIDDEN, grid_blocks, segment
from tests.support.hiding import blobs, rectangle


def textured(shape, seed=0):
    return cv2.GaussianBlur(np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8), (3, 3), 0)


def described(pixels, visible=None, across=3):
    return describe_regions(pixels, visible, segment(pixels, visible, across), across**2)


def speckles(shape, share, rng):
    return rng.random(shape[:2]) > share


@pytest.mark.parametrize("hide", [rectangle, blobs, speckles])
@pytest.mark.parametrize("shape", [(61, 83), (64, 48, 3)])
@pytest.mark.parametrize("white", [np.uint8(1), np.uint16(257)])
def test_hidden_pixels_have_no_influence(hide, shape, white):
    rng = np.random.default_rng(0)
    pixels, visible = textured(shape) * white, hide(shape, 0.3, rng)
    other = pixels.copy()
    other[~visible] = rng.integers(256, size=other[~visible].shape, dtype=np.uint8) * white
    features = described(pixels, visible)
    assert all(map(np.array_equal, astuple(features), astuple(described(other, visible))))
    assert features.share.sum() == pytest.approx(visible.mean())


def test_the_finest_level_agrees_with_numpy():
    pixels = textured((40, 50, 3))
    red, green, blue = np.moveaxis(pixels / 255, -1, 0)
    grey = (red + green + blue) / 3
    down, across = np.gradient(grey)
    second = [np.roll(grey, 1, axis) - 2 * grey + np.roll(grey, -1, axis) for axis in (1, 0)]
    slopes = np.abs([across, down, *second, np.gradient(across, axis=0)])
    planes = np.array([grey, (red - green) / 2, (red + green - 2 * blue) / 4, *slopes])[:, 1:-1, 1:-1]
    features = described(pixels, across=1)
    expected = log_euclidean(np.cov(planes.reshape(8, -1), bias=True), RIDGE)
    np.testing.assert_allclose(features.covariance[0, :36], expected, atol=1e-4)
    np.testing.assert_allclose(features.texture[0, :5], np.log(planes[3:].mean((1, 2)) + 1e-3), atol=1e-4)


def test_the_edge_of_a_mask_is_no_edge_at_any_level():
    flat = np.full((64, 64, 3), (200, 90, 30), np.uint8)
    whole, hidden = (described(flat, v, 1) for v in (None, blobs(flat.shape, 0.4, np.random.default_rng(0))))
    np.testing.assert_allclose(hidden.covariance, whole.covariance, atol=1e-3)
    np.testing.assert_allclose(hidden.texture, whole.texture, atol=1e-3)
    assert hidden.hsv.max() == 1


def test_one_picture_reads_the_same_as_grey_as_rgb_and_in_16_bits():
    grey = textured((50, 50))
    for other in (np.dstack([grey] * 3), grey * np.uint16(257)):
        for ours, theirs in zip(astuple(described(grey)), astuple(described(other)), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (2, 2), (5, 3, 3), (30, 30)])
@pytest.mark.parametrize("shown", [True, False])
def test_tiny_and_wholly_hidden_pictures_give_finite_features(shape, shown):
    features = described(textured(shape), np.full(shape[:2], shown))
    assert all(np.isfinite(field).all() and field.dtype == np.float32 for field in astuple(features))
    np.testing.assert_allclose(features.hsv.sum(axis=1), features.share > 0, atol=1e-6)


def test_regions_follow_an_edge_and_keep_their_places():
    pixels = np.zeros((90, 90), np.uint8)
    pixels[:, 36:] = 200
    labels = segment(pixels, None, 3)
    assert labels[15::30, 15::30].ravel().tolist() == list(range(9))
    assert (labels[:, :34] % 3 == 0).all()
    assert (labels[:, 38:] % 3 > 0).all()


def test_grid_blocks_are_equal_and_leave_out_what_is_hidden():
    visible = np.ones((6, 9), bool)
    visible[:2, :3] = False
    numbers, sizes = np.unique(grid_blocks((6, 9, 3), visible, 3), return_counts=True)
    assert (numbers.tolist(), set(sizes)) == ([HIDDEN, *range(1, 9)], {6})


def test_a_dimmer_lamp_changes_a_crop_far_less_than_another_texture():
    pixels = textured((128, 128, 3))
    features = crop_covariance(pixels, None)
    dimmer, blurred = (
        np.linalg.norm(crop_covariance(other, None) - features)
        for other in (cv2.convertScaleAbs(pixels, alpha=0.8), cv2.blur(pixels, (3, 3)))
    )
    assert features.shape == (LENGTH,)
    assert dimmer < blurred / 5
