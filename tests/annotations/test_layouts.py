import pytest
from PIL import ExifTags, Image

from rimsight import limits
from rimsight.errors import DataError

DENT = ("Dent", "rectangle", [[10, 10], [30, 20]])


def test_crops_are_not_frames_whatever_notes_lie_beside_them(folder):
    folder.pictures("dent/a.png", "loose.png")
    folder.write("dent/a.json", {"exposure": 3})
    folder.write("dent/a.txt", "shot on line 2")
    folder.write("dent/a.xml", "<camera/>")
    assert folder.read() is None
    assert folder.read("missing") is None


def test_good_parts_and_class_folders_come_sorted_under_their_keys(folder, capsys):
    folder.pictures("Oil Stain/monday/b.png", "Good/b.png", "Good/a.jpg")
    assert list(folder.labels().items()) == [
        ("Good/a.jpg", "good"),
        ("Good/b.png", "good"),
        ("Oil Stain/monday/b.png", "oil_stain"),
    ]
    assert capsys.readouterr().err == ""


def test_only_an_empty_annotation_makes_a_picture_good(folder, capsys):
    folder.pictures("good/g.png", "a.png", "b.png", "c.png", "batch/d.png", "batch/e.png", "test/f.png")
    folder.labelme("a.json", DENT)
    folder.labelme("b.json")
    folder.labelme("batch/d.json", DENT, ("stain", "rectangle", [[0, 0], [50, 50]]))
    assert folder.labels() == {"a.png": "dent", "b.png": "good", "batch/d.png": "stain", "good/g.png": "good"}
    assert "(3): c.png, batch/e.png, test/f.png." in capsys.readouterr().err


def test_a_class_folder_may_be_annotated_in_part(folder, capsys):
    folder.pictures("dent/a.png", "dent/b.png", "dent/c.png")
    folder.labelme("dent/a.json", DENT)
    folder.labelme("dent/c.json")
    assert folder.labels() == {"dent/a.png": "dent", "dent/b.png": "dent", "dent/c.png": "good"}
    warnings = capsys.readouterr().err
    assert "without regions (1): dent/b.png" in warnings
    assert "annotations are empty (1): dent/c.png" in warnings


def test_an_unreadable_picture_stays_without_regions(folder):
    folder.write("a.png", b"not a picture")
    folder.labelme("a.json", DENT)
    (frame,) = folder.read()
    assert (frame.label, frame.regions) == ("dent", ())


@pytest.mark.parametrize(
    ("pictures", "annotation", "width", "cause"),
    [
        (["good/a.png"], "good/a.json", 100, r"among the good parts, but .*a\.json marks"),
        (["a.png"], "a.json", 200, r"a\.json is for a picture of 200 x 80, but .*a\.png is 100 x 80"),
        (["a.png", "a.jpg"], "a.json", 100, r"a\.json fits both"),
        (["a.png", "Oil-Stain/b.png", "oil stain/b.png"], "a.json", 100, "both the class 'oil_stain'"),
    ],
)
def test_contradictions_are_refused(folder, pictures, annotation, width, cause):
    folder.pictures(*pictures)
    folder.labelme(annotation, DENT, width=width)
    with pytest.raises(DataError, match=cause):
        folder.read()


def test_two_annotations_of_one_picture_are_refused(folder):
    folder.pictures("a.png")
    folder.labelme("a.json", DENT)
    folder.write("a.xml", "<annotation/>")
    with pytest.raises(DataError, match="annotated twice"):
        folder.read()


def test_regions_on_a_picture_that_viewers_turn_are_refused(folder):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.new("L", (100, 80)).save(folder.root / "a.jpg", exif=exif)
    folder.labelme("a.json", DENT)
    with pytest.raises(DataError, match="EXIF orientation"):
        folder.read()


@pytest.mark.parametrize(
    ("limit", "value"), [("REGIONS_PER_PICTURE", 1), ("REGION_PIXELS", 399), ("ANNOTATION_BYTES", 10)]
)
def test_limits_hold(folder, monkeypatch, limit, value):
    folder.pictures("a.png")
    folder.labelme("a.json", DENT, DENT)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match=r"limit|more than"):
        folder.read()
