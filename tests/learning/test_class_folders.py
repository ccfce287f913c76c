import numpy as np
import pytest

from rimsight.errors import DataError
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.class_folders import read_class_folders, require_rows

TABLE = AttributeTable(("dark", "linear"), ("oil_pollution", "scratch"), np.eye(2, dtype=np.float32))


def create(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_pictures_are_sorted_under_their_class_key(tmp_path):
    scratches = create(tmp_path, "划痕/1.bmp")
    oil = create(tmp_path, "Oil Pollution/a.JPG", "Oil Pollution/b.png", "Oil Pollution/monday/a.tif")
    assert list(read_class_folders(tmp_path).items()) == [("oil_pollution", oil), ("划痕", scratches)]


def test_clutter_and_folders_without_pictures_are_left_out(tmp_path):
    create(tmp_path, "dust/Thumbs.db", "__MACOSX/a.jpg", ".cache/a.jpg", "._a.jpg", "attributes.csv")
    (tmp_path / "sagging").mkdir()
    pictures = create(tmp_path, "scratch/a.jpg")
    assert read_class_folders(tmp_path) == {"scratch": pictures}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Oil Pollution/a.jpg", "oil-pollution/a.jpg"], "Oil Pollution and .*oil-pollution are both"),
        (["scratch/a.jpg", *(f"{i}.jpg" for i in range(7))], "loose in .*: 0.jpg, .*4.jpg and 2 more"),
        (["scratch/a.gif"], r"No pictures \(.jpg"),
        (["---/a.jpg"], "--- has no letter or digit"),
    ],
)
def test_a_bad_layout_is_named(tmp_path, names, message):
    create(tmp_path, *names)
    with pytest.raises(DataError, match=message):
        read_class_folders(tmp_path)


def test_the_root_must_be_a_folder(tmp_path):
    with pytest.raises(DataError, match="absent does not exist"):
        read_class_folders(tmp_path / "absent")
    with pytest.raises(DataError, match=r"a\.zip is not a folder"):
        read_class_folders(*create(tmp_path, "a.zip"))


def test_a_broken_link_does_not_pass_for_an_empty_class(tmp_path):
    create(tmp_path, "dust/a.jpg")
    (tmp_path / "scratch").symlink_to(tmp_path / "unmounted")
    with pytest.raises(DataError, match=r"scratch is a link to .*unmounted"):
        read_class_folders(tmp_path)


def test_every_folder_without_a_row_is_named_with_the_nearest_row():
    with pytest.raises(DataError) as refusal:
        require_rows(["good", "oil_polution", "scratches"], TABLE)
    message = str(refusal.value)
    assert "'oil_polution' (nearest row: 'oil_pollution'), 'scratches' (nearest row: 'scratch')" in message
    assert "good" not in message


def test_good_needs_no_row_and_a_row_needs_no_folder():
    require_rows(["good", "scratch"], TABLE)


def test_a_table_on_its_side_is_recognised():
    with pytest.raises(DataError, match="has them as columns"):
        require_rows(["dark", "linear"], TABLE)


def test_a_recycle_bin_is_no_class_and_a_folder_of_other_pictures_is_named(tmp_path, capsys):
    for name in ("$RECYCLE.BIN/a.png", "dent/a.png", "rust/a.heic"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert list(read_class_folders(tmp_path)) == ["dent"]
    assert "a.heic" in capsys.readouterr().err
