import csv
import json
import shlex
import shutil
from pathlib import Path

import cv2
import pytest

from rimsight import Inspector
from rimsight_export.demo.defects import DESCRIBED, SEEN
from tests.support.models import named, save_crops, share_right


@pytest.fixture
def teach(rimsight, model_path, tmp_path):
    def run(*arguments, model=model_path, out="taught.rsm"):
        finished = rimsight("teach", model, "--out", tmp_path / out, *arguments)
        assert finished.status == 0, finished.err
        return Inspector.load(tmp_path / out)

    return run


@pytest.fixture
def stream(tmp_path):
    for label, count in (("dust", 24), ("orange_peel", 10), ("scratch", 12)):
        save_crops(tmp_path / "stream", label, count)
    return tmp_path / "stream"


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def table_rows(hubs):
    return {row[0]: row for row in csv.reader((hubs / "attributes.csv").read_text().splitlines())}


def test_a_new_row_names_its_type_and_changes_no_seen_name(teach, inspector, model_path, hubs, tmp_path):
    rows = table_rows(hubs)
    header = next(iter(rows.values()))
    # Soot takes over dust's description; its columns come in another order.
    changed = [header, ["Soot", *rows["dust"][1:]], ["dust", *["1"] * 3, *["0"] * (len(header) - 4)]]
    before = model_path.read_bytes()
    taught = teach("--attributes", write_rows(tmp_path / "t.csv", [[r[0], *r[:0:-1]] for r in changed]))

    assert model_path.read_bytes() == before
    assert inspector.model.lessons is None
    assert taught.model.lessons
    was_dust = [defect.label == "dust" for defect in named(inspector, "dust")]
    assert [defect.label == "soot" for defect in named(taught, "dust")] == was_dust
    assert any(was_dust)
    for label in SEEN:
        seen_before = [defect for defect in named(inspector, label) if defect.basis == "seen"]
        assert [defect for defect in named(taught, label) if defect.basis == "seen"] == seen_before


def test_a_lesson_of_rows_starts_no_backbone(rimsight, model_path, hubs, tmp_path, monkeypatch):
    monkeypatch.delattr("rimsight.learning.teaching.reader_of")
    table = hubs / "attributes.csv"
    assert rimsight("teach", model_path, "--out", tmp_path / "m.rsm", "--attributes", table).status == 0


def test_teaching_says_which_classes_changed(rimsight, model_path, hubs, tmp_path):
    save_crops(tmp_path / "new/scrach", "scratch", 2)
    shutil.copy(hubs / "train/block/0000.jpg", tmp_path / "new/scrach")
    said = rimsight("teach", model_path, "--out", tmp_path / "m.rsm", "--examples", tmp_path / "new").err
    assert "New class: scrach. If you meant scratch" in said
    assert [line for line in said.splitlines() if " examples (" in line] == [
        "block: 29 examples (-1), 29 confirmed.",
        "scrach: 3 examples (+3), 3 confirmed.",
    ]


def test_five_pictures_teach_a_class_with_no_row(teach, tmp_path):
    save_crops(tmp_path / "new" / "Paint Mist", "dust", 5)
    taught = teach("--examples", tmp_path / "new")
    defects = named(taught, "dust")
    assert sum(defect.label == "paint_mist" and defect.basis == "seen" for defect in defects) >= 15
    assert share_right(taught, SEEN) >= 0.9


def test_adapting_on_an_uneven_stream_that_lacks_a_class(teach, inspector, stream):
    taught = teach("--unlabelled", stream)
    assert "sagging" not in taught.engine.recogniser.adapted
    assert sum(defect.label == "dust" and defect.basis == "adapted" for defect in named(taught, "dust")) >= 17
    assert share_right(taught, DESCRIBED) >= share_right(inspector, DESCRIBED)
    assert share_right(taught, SEEN) >= 0.9


def test_a_stream_of_seen_types_adapts_nothing(teach, pictures):
    assert teach("--unlabelled", pictures[0].parent).engine.recogniser.adapted == ()


def test_a_confirmed_picture_corrects_an_earlier_guess(teach, stream, tmp_path):
    teach("--unlabelled", stream, out="adapted.rsm")
    save_crops(tmp_path / "new" / "soot", "dust", 1, seed=3)
    taught = teach("--examples", tmp_path / "new", model=tmp_path / "adapted.rsm")
    assert sum(defect.label == "soot" for defect in named(taught, "dust")) >= 17


def answer(out, label_of_picture):
    rows = list(csv.reader((out / "answers.csv").read_text(encoding="utf-8-sig").splitlines()))
    return write_rows(out / "answers.csv", [rows[0], *([*r[:4], label_of_picture(r[2])] for r in rows[1:])])


def test_discover_then_one_answer_a_group_teaches(rimsight, teach, model_path, stream, tmp_path):
    out = tmp_path / "Tom's finds"
    finished = rimsight("discover", model_path, stream, "--out", out, "--json")
    groups = [json.loads(line) for line in finished.out.splitlines()]
    assert sum("scratch-" in path for group in groups for path in group["pictures"]) <= 2
    assert all("dust-" in path for path in groups[0]["pictures"])
    assert cv2.imread(str(out / "sheet.png")).shape[0] > 200 * len(groups)

    assert str(out / "answers.csv") in shlex.split(finished.err.splitlines()[-1])

    answers = answer(out, lambda picture: picture[2:].split("-")[0].replace("_", " ").title())
    taught = teach("--answers", answers)
    assert share_right(taught, ["dust", "orange_peel"]) >= 0.85
    assert named(taught, "dust")[0].basis == "seen"

    again = rimsight("discover", model_path, stream, "--out", out)
    assert again.status == 2
    assert "would be lost" in again.err

    shutil.copy(stream / "scratch-0.png", groups[0]["picture"])
    stale = rimsight("teach", model_path, "--out", tmp_path / "m.rsm", "--answers", answers)
    assert stale.status == 2
    assert "has changed" in stale.err


@pytest.mark.parametrize(
    ("rows", "option", "cause"),
    [
        ([["defect", "shiny"], ["new", "1"]], "--attributes", "no column 'shiny'"),
        ([["defect", "white"], ["new", "1"]], "--attributes", "lacks the model's columns"),
        ([["group", "label"], ["1", ""]], "--answers", "no answers"),
        ([["group", "label"], ["1", "a"], ["1", "b"]], "--answers", "second label"),
        ([["group", "label"], ["1", "a"]], "--answers", "groups.json"),
        ([["nr", "name"], ["1", "a"]], "--answers", "no columns called"),
    ],
)
def test_a_bad_lesson_names_its_cause(rimsight, model_path, tmp_path, rows, option, cause):
    finished = rimsight(
        "teach", model_path, "--out", tmp_path / "m.rsm", option, write_rows(tmp_path / "t.csv", rows)
    )
    assert finished.status == 2
    assert cause in finished.err
    assert not (tmp_path / "m.rsm").exists()


def test_a_row_equal_to_one_in_the_model_is_refused(rimsight, model_path, hubs, tmp_path):
    rows = table_rows(hubs)
    table = write_rows(tmp_path / "t.csv", [next(iter(rows.values())), ["soot", *rows["dust"][1:]]])
    finished = rimsight("teach", model_path, "--out", tmp_path / "m.rsm", "--attributes", table)
    assert "'dust' and 'soot' have the same row" in finished.err


def test_teaching_refuses_to_overwrite_its_input(rimsight, model_path, hubs, tmp_path):
    (tmp_path / "link.rsm").symlink_to(model_path)
    finished = rimsight(
        "teach", model_path, "--out", tmp_path / "link.rsm", "--attributes", hubs / "attributes.csv"
    )
    assert finished.status == 2
    assert "never changes its input" in finished.err


@pytest.mark.parametrize("spread_by", ["--unlabelled", "--answers"])
def test_correcting_a_confirmed_picture_corrects_those_that_followed_it(
    rimsight, teach, model_path, stream, tmp_path, spread_by
):
    found = rimsight("discover", model_path, stream, "--out", tmp_path / "found", "--json")
    picture = Path(json.loads(found.out.splitlines()[0])["picture"])
    for label in ("typo", "soot"):
        (tmp_path / label / label).mkdir(parents=True)
        shutil.copy(picture, tmp_path / label / label)
    if spread_by == "--answers":
        lesson = ["--answers", answer(tmp_path / "found", lambda name: "typo" * (name[2:] == picture.name))]
    else:
        lesson = ["--examples", tmp_path / "typo", "--unlabelled", stream]
    assert sum(d.label == "typo" for d in named(teach(*lesson, out="wrong.rsm"), "dust")) >= 10
    corrected = teach("--examples", tmp_path / "soot", model=tmp_path / "wrong.rsm")
    assert "typo" not in corrected.engine.recogniser.labels
    assert sum(d.label == "soot" for d in named(corrected, "dust")) >= 10
