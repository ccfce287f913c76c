import numpy as np
import pytest

from rimsight.inspection.picture_files import pictures_under
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight_export.demo.dataset import write_dataset
from rimsight_export.demo.defects import paint_defect, render_crop
from rimsight_export.demo.descriptions import DESCRIBED, DESCRIPTIONS, SEEN
from rimsight_export.demo.surface import painted_metal


@pytest.mark.parametrize("label", DESCRIPTIONS)
def test_crops_follow_the_seed_and_vary(label):
    first, again, other = (render_crop(label, np.random.default_rng(seed), 64) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((64, 64, 3), np.uint8)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("label", DESCRIPTIONS)
def test_a_defect_stays_in_its_square_and_matches_its_description(label, seed):
    rng = np.random.default_rng(seed)
    surface = painted_metal(160, rng)
    colour, relief = surface.colour.copy(), surface.relief.copy()
    mask = paint_defect(surface, label, 10, 40, 110, rng)

    outside = np.ones_like(mask)
    outside[40:150, 10:120] = False
    assert mask.sum() > 50
    assert not mask[outside].any()
    assert np.array_equal(surface.colour[outside], colour[outside])
    assert np.array_equal(surface.relief[outside], relief[outside])

    description = DESCRIPTIONS[label]
    red, green, blue = (surface.colour - colour)[mask].mean(axis=0)
    lift = (surface.relief - relief)[mask]
    assert (green > 0) == ("white" in description)
    assert (red - blue > 0.1) == ("brown" in description)
    assert (lift.mean() < -2) == ("distinct_sag" in description)
    if "prominent_protrusion" in description:
        assert lift.max() > 1.5


def test_the_dataset_has_pictures_of_six_types_and_rows_for_nine(tmp_path):
    write_dataset(tmp_path, per_class=2, seed=0)
    classes = read_class_folders(tmp_path / "train")
    table = read_attribute_table(tmp_path / "attributes.csv")

    assert {label: len(pictures) for label, pictures in classes.items()} == dict.fromkeys(SEEN, 2)
    assert table.rows.shape == (9, 16)
    assert set(table.classes) - set(classes) == set(DESCRIBED)
    scratch = table.rows[table.classes.index("scratch")]
    assert [table.attributes[i] for i in np.flatnonzero(scratch)] == ["white", "linear", "sparse", "rough"]


def test_the_same_seed_writes_the_same_files(tmp_path):
    def written(name, seed):
        write_dataset(tmp_path / name, per_class=1, seed=seed)
        return [picture.read_bytes() for picture in pictures_under(tmp_path / name)]

    assert written("first", 0) == written("again", 0) != written("other", 1)
