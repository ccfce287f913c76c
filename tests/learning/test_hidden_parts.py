import cv2
import numpy as np
import pytest

from rimsight.learning.extraction import Sample, extract, whole_picture
from rimsight.vision.crop_covariance import LENGTH
from rimsight.vision.levels import Levels
from rimsight_export.demo.defects import SEEN, render_crop
from tests.support.hiding import blobs


@pytest.mark.parametrize("side", [60, 128, 300])
def test_hidden_pixels_do_not_reach_the_features(inspector, side):
    rng = np.random.default_rng(0)
    crop = cv2.resize(render_crop(SEEN[0], rng), (side, side))
    visible = blobs(crop.shape, 0.3, rng)
    features = inspector.engine.features
    assert features.backbone.covariance
    glaring = np.where(visible[..., np.newaxis], crop, np.uint8(255))
    assert np.array_equal(features(crop, visible), features(glaring, visible))
    assert np.array_equal(features(crop, np.ones_like(visible)), features(crop))
    assert np.isfinite(features(crop, np.zeros_like(visible))).all()


def test_learning_reads_an_alpha_channel_as_a_mask(inspector, tmp_path):
    rng = np.random.default_rng(0)
    crop = render_crop(SEEN[0], rng)
    visible = blobs(crop.shape, 0.3, rng)
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([crop[..., ::-1], visible * np.uint8(255)]))
    features = inspector.engine.features
    found = extract([Sample(tmp_path / "a.png", "a")], {"int8": features}, whole_picture(Levels(), features))
    assert np.array_equal(found["int8"].features[0], features(crop, visible))


def test_a_mask_widens_the_gate_but_adds_no_confidence(inspector):
    rng = np.random.default_rng(0)
    features, recogniser = inspector.engine.features, inspector.engine.recogniser
    gained = 0
    for label in SEEN * 8:
        crop = render_crop(label, rng)
        visible = blobs(crop.shape, 0.3, rng)
        measured = features(crop, visible)
        strict, eased = recogniser.name(measured), recogniser.name(measured, visible)
        assert strict.basis != "seen" or eased == strict
        gained += eased.basis != strict.basis
    assert gained


def test_traits_are_read_from_the_backbone_alone(inspector):
    weights = inspector.engine.recogniser.descriptions.reader.weights
    assert not weights[:, -LENGTH:].any()
    assert weights[:, :-LENGTH].any()
