import json

import cv2
import numpy as np
import pytest

from rimsight import Inspector
from rimsight.model.archive import open_model
from rimsight_export.tagging.dataset import read_tagged
from tests.tagging.scenes import fresh_scenes


@pytest.fixture
def train(rimsight, scenes, tmp_path):
    def run(*options, table=scenes / "plain.csv", out=tmp_path / "out.rsm"):
        return rimsight("train-tags", table, "--out", out, "--method", "paper", *options)

    return run


@pytest.mark.parametrize("name", ["transfer", "ranking"])
def test_each_of_the_papers_taggers_learns_from_its_features_alone(train, tmp_path, name):
    assert train("--taggers", name).status == 0
    inspector = Inspector.load(tmp_path / "out.rsm")
    assert not any(member.endswith(".onnx") for member in inspector.manifest.members)
    right = [sorted(t.tag for t in inspector.inspect(pixels).tags) == tags for tags, pixels in fresh_scenes()]
    assert np.mean(right) >= 0.7


def test_a_count_fixes_the_number_of_tags_and_training_repeats_exactly(train, tmp_path):
    train("--count", 2)
    first = (tmp_path / "out.rsm").read_bytes()
    train("--count", 2)
    assert (tmp_path / "out.rsm").read_bytes() == first
    inspector = Inspector.load(tmp_path / "out.rsm")
    assert {len(inspector.inspect(pixels).tags) for _, pixels in fresh_scenes(6)} == {2}


def test_a_base_model_keeps_all_that_it_had(train, model_path, inspector, pictures, tmp_path):
    assert train("--base", model_path, "--count", 1).status == 0
    both = Inspector.load(tmp_path / "out.rsm")
    assert inspector.manifest.members.items() <= both.manifest.members.items()
    assert (both.model.name, both.model.version) == (inspector.model.name, inspector.model.version + 1)
    result = both.inspect(pictures[0])
    assert (result.verdict, len(result.tags)) == ("fail", 1)
    assert result.defects == inspector.inspect(pictures[0]).defects


def test_evaluate_still_knows_a_learnt_jpeg_that_the_tagger_decodes_larger(
    rimsight, train, model_path, pictures, tmp_path
):
    (tmp_path / "data/new").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "data/new/large.jpg"), cv2.resize(cv2.imread(str(pictures[0])), (600, 600)))
    rimsight("teach", model_path, "--examples", tmp_path / "data", "--out", tmp_path / "base.rsm")
    train("--base", tmp_path / "base.rsm", "--taggers", "transfer")
    summary = json.loads(rimsight("evaluate", tmp_path / "out.rsm", tmp_path / "data", "--json").out)
    assert [each["picture"] for each in summary["overlap"]] == ["new/large.jpg"]


def test_an_earlier_tagger_is_replaced_but_the_base_is_never_overwritten(train, tag_model, tmp_path):
    assert train("--base", tag_model).status == 0
    with open_model(tmp_path / "out.rsm") as file:
        assert not any("caption" in name or "int8" in name for name in file.manifest.members)
    (tmp_path / "link.rsm").symlink_to(tmp_path / "out.rsm")
    assert "would overwrite the base" in train("--base", tmp_path / "link.rsm").err


def test_frames_are_tagged_with_their_regions_classes(frame_data):
    pictures = read_tagged(frame_data / "train", frame_data / "ground_truth")
    assert all(picture.tags == {picture.path.parent.name} - {"good"} for picture in pictures)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--taggers", "knn"), "there is no 'knn'"),
        (("--taggers", "spotter"), "uses no network"),
        (("--count", 4), "only 3 different tags"),
        (("--masks", "."), "goes with a folder"),
    ],
)
def test_a_bad_option_is_named(train, options, cause):
    finished = train(*options)
    assert finished.status == 2
    assert cause in finished.err


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["0.png,a", "1.png,b"], "has 2 usable pictures"),
        ([f"{n}.png,a" for n in range(12)], "the same tags"),
        ([f"{n}.png,t{n}" for n in range(12)], "None of the pictures"),
    ],
)
def test_a_table_that_teaches_nothing_is_refused(train, tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text("\n".join(["image,tags", *rows]))
    finished = train(table=tmp_path / "t.csv")
    assert finished.status == 2
    assert cause in finished.err


@pytest.mark.parametrize("command", ["evaluate", "teach", "discover"])
def test_a_model_that_only_tags_is_refused_for_naming(rimsight, tag_model, hubs, tmp_path, command):
    data = hubs / "train"
    arguments = {
        "evaluate": [data],
        "teach": ["--examples", data, "--out", tmp_path / "out.rsm"],
        "discover": [data, "--out", tmp_path],
    }
    finished = rimsight(command, tag_model, *arguments[command])
    assert finished.status == 2
    assert "only tags" in finished.err


def test_teaching_and_tagging_keep_each_others_work(train, rimsight, model_path, pictures, tmp_path):
    (folder := tmp_path / "examples" / "smear").mkdir(parents=True)
    (folder / "a.jpg").write_bytes(pictures[0].read_bytes())
    tagged, taught, again = (tmp_path / f"{name}.rsm" for name in ("tagged", "taught", "again"))
    train("--base", model_path, "--count", 1, out=tagged)
    assert rimsight("teach", tagged, "--examples", folder.parent, "--out", taught).status == 0
    train("--base", taught, "--count", 2, out=again)
    first, second, third = (Inspector.load(path).inspect(pictures[0]) for path in (tagged, taught, again))
    assert second.tags == first.tags != ()
    assert (third.defects, third.model.lessons) == (second.defects, second.model.lessons)
    assert (third.defects[0].label, len(third.tags)) == ("smear", 2)
