import cv2
import numpy as np
import pytest
from PIL import Image

from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight_export.demo.casting import RADIUS
from rimsight_export.demo.dataset import write_hub_dataset
from rimsight_export.demo.descriptions import DESCRIPTIONS, NEW, SEEN
from rimsight_export.demo.hubs import render_hub

BRIGHTEST_CONVEYOR = 45


def hub(label, seed):
    return render_hub(label, np.random.default_rng(seed))


def test_hubs_follow_the_seed_and_vary():
    (first, mask), (again, mask_again), (other, _) = (hub("scratch", seed) for seed in (1, 1, 2))
    assert (first.shape, first.dtype, mask.shape, mask.dtype) == ((448, 448, 3), np.uint8, (448, 448), bool)
    assert np.array_equal(first, again)
    assert np.array_equal(mask, mask_again)
    assert np.abs(first.astype(int) - other).mean() > 10


@pytest.mark.parametrize("seed", range(3))
def test_a_good_hub_is_wholly_in_view_with_its_windows_and_holes(seed):
    frame, mask = hub(None, seed)
    dark = cv2.medianBlur(frame[..., 1], 3) <= BRIGHTEST_CONVEYOR
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]

    assert not mask.any()
    assert set(np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])) == {1}
    windows, bore, bolt_holes = 5, 1, 5
    assert (areas[1:] > 5000).sum() == windows
    assert (areas[1:] > 100).sum() == windows + bore + bolt_holes


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("label", [*DESCRIPTIONS, NEW])
def test_a_defect_is_plain_to_see_on_the_metal_and_only_by_its_mask(label, seed):
    (good, _), (faulty, mask) = hub(None, seed), hub(label, seed)
    change = np.abs(faulty.astype(int) - good).max(axis=2)
    places = np.argwhere(mask)

    assert 25 <= np.ptp(places, axis=0).max() <= 60
    assert np.percentile(change[mask], 90) > 25
    assert np.percentile(good[mask], 5) > BRIGHTEST_CONVEYOR
    near_mask = cv2.dilate(mask.astype(np.uint8), np.ones((41, 41), np.uint8)) > 0
    assert change[~near_mask].max() < 10
    if "on_rim" in DESCRIPTIONS.get(label, ()):
        assert np.hypot(*(places.mean(axis=0) - 224)) > 0.85 * RADIUS


def test_the_dataset_has_good_hubs_and_a_mask_for_each_faulty_one(tmp_path):
    write_hub_dataset(tmp_path, good=3, per_class=1, seed=0)
    classes = read_class_folders(tmp_path / "train")
    masks = sorted((tmp_path / "ground_truth").glob("*/*"))

    assert {label: len(files) for label, files in classes.items()} == {"good": 3, **dict.fromkeys(SEEN, 1)}
    assert len({picture.read_bytes() for picture in classes["good"]}) == 3
    assert set(read_attribute_table(tmp_path / "attributes.csv").classes) == set(DESCRIPTIONS)
    assert [(mask.parent.name, mask.name) for mask in masks] == [
        (label, f"{classes[label][0].stem}_mask.png") for label in sorted(SEEN)
    ]
    brown_mask = np.asarray(Image.open(tmp_path / "ground_truth/grinning/0000_mask.png"))
    red, _, blue = np.asarray(Image.open(classes["grinning"][0]))[brown_mask == 255].mean(axis=0)
    assert set(np.unique(brown_mask)) == {0, 255}
    assert red > blue + 15
