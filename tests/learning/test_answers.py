import cv2
import numpy as np
import pytest

from rimsight.errors import DataError, TableError
from rimsight.inspection.decoding import load_picture
from rimsight.inspection.result import printable
from rimsight.inspection.settings import InspectionSettings
from rimsight.learning.answers import Group, read_answers, read_labels, write_questions
from rimsight.learning.contact_sheet import write_contact_sheet
from rimsight.learning.discovery import discover_groups
from rimsight.vision.levels import Levels


def whole(path, _box):
    return load_picture(path, Levels()).pixels, None


def group(*pictures):
    return Group(number=1, suggestion="dust", digest="0", pictures=[printable(name) for name in pictures])


def fill_in(out, label, name="answers.csv"):
    (out / name).write_bytes((out / "answers.csv").read_bytes().rstrip() + label.encode())
    return out / name


def save(path, pixels):
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def test_a_form_from_an_earlier_discover_is_refused(tmp_path):
    write_questions(tmp_path, tmp_path, [group("a.png")])
    copy = fill_in(tmp_path, "dust", "mine.csv")
    assert read_answers(copy)[0].samples[0].label == "dust"
    write_questions(tmp_path, tmp_path, [group("b.png")])
    with pytest.raises(TableError, match="last discover"):
        read_answers(copy)


@pytest.mark.parametrize("label", ["yes", "No", "OK", "#N/A", "x", "\N{CHECK MARK}"])
def test_yes_and_no_are_not_taken_for_classes(tmp_path, label):
    write_questions(tmp_path, tmp_path, [group("a.png")])
    with pytest.raises(TableError, match="line 2"):
        read_labels(fill_in(tmp_path, label))


@pytest.mark.parametrize(("label", "read"), [("1", {"1": "1"}), ("-", {}), ("?", {}), ("n/a", {})])
def test_a_number_is_a_class_and_a_dash_is_no_answer(tmp_path, label, read):
    write_questions(tmp_path, tmp_path, [group("a.png")])
    assert read_labels(fill_in(tmp_path, label)) == read


def test_a_group_number_may_have_gained_a_point(tmp_path):
    (tmp_path / "answers.csv").write_text("group,label\n1.0,dust\n")
    assert read_labels(tmp_path / "answers.csv") == {"1": "dust"}


def test_names_that_are_not_utf_8_lead_back_to_their_files(tmp_path):
    picture = tmp_path / "pr\udcfcfung" / "k\udce4se.png"
    picture.parent.mkdir()
    save(picture, np.zeros((9, 9), np.uint8))
    write_contact_sheet(tmp_path / "sheet.png", picture.parent, [group(picture.name)], whole)
    write_questions(tmp_path, picture.parent, [group(picture.name)])
    assert read_answers(fill_in(tmp_path, "dust"))[0].samples[0].path == picture


def test_the_sheet_shows_the_least_typical_picture_and_a_thin_strip(tmp_path):
    save(tmp_path / "strip.png", np.zeros((8, 8000), np.uint8))
    save(tmp_path / "odd.png", np.full((9, 9, 3), (0, 0, 255), np.uint8))
    write_contact_sheet(tmp_path / "sheet.png", tmp_path, [group(*["strip.png"] * 30, "odd.png")], whole)
    assert (cv2.imread(str(tmp_path / "sheet.png")) == (0, 0, 255)).all(axis=2).any()


def test_an_earlier_contact_sheet_is_not_a_defect(tmp_path):
    save(tmp_path / "sheet.png", np.zeros((9, 9), np.uint8))
    write_questions(tmp_path, tmp_path, [group("a.png")])
    with pytest.raises(DataError, match="only a contact sheet"):
        discover_groups(tmp_path / "unread.rsm", tmp_path, tmp_path / "again", None, InspectionSettings())
