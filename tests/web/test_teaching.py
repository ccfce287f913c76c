"""Teaching from the Review view."""

import asyncio
import io
import threading
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

from rimsight import limits
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.class_folders import read_class_folders, require_rows
from rimsight.learning.knowledge import Knowledge
from rimsight.learning.teaching import Lesson
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight.web.refusal import RefusalError
from rimsight.web.teaching import groups
from tests.support.waiting import wait_until
from tests.updates.rig import write_examples
from tests.web.teaching_desk import BY_NAME, Desk, install, labels, picture, teach_by_command

INK, RUST = picture("ink"), picture("rust")


def changes(proposal):
    return [(each.seq, each.before.verdict, each.after.verdict) for each in proposal.preview.changes]


def exported(desk, folder):
    async def download():
        return b"".join([chunk async for chunk in desk.ask("export").body_iterator])

    ZipFile(io.BytesIO(asyncio.run(download()))).extractall(folder)
    return {label: len(paths) for label, paths in read_class_folders(folder / "DATA").items()}


def test_a_name_holds_only_once_it_is_applied_and_can_be_corrected_and_undone(desk):
    first, twin = desk.judge(INK), desk.judge(INK)
    proposal = desk.name("Blue ink", first, twin)
    assert [each.after.labels for each in proposal.preview.changes] == [("blue_ink",)] * 2
    assert labels(desk.judge(INK)) == labels(first)
    desk.apply(proposal)
    assert labels(desk.start().judge(INK)) == ["blue_ink"]
    desk.apply(desk.name("ink", twin))
    assert (labels(desk.judge(INK)), "blue_ink" in desk.keeper.inspector.labels) == (["ink"], False)
    desk.apply(desk.undo(1))
    assert labels(desk.judge(INK)) == ["blue_ink"]
    desk.apply(desk.undo(0))
    assert desk.start().judge(INK).model == first.model
    entries = desk.site.audit.newest(9)
    assert [(each.user, each.action, each.detail.partition(";")[0]) for each in entries] == [
        ("anna", "undo lesson", "Undo: 2 named blue ink"),
        ("anna", "undo lesson", "Undo: 1 named ink"),
        ("anna", "teach", "1 named ink"),
        ("anna", "teach", "2 named blue ink"),
    ]


def test_undoing_a_lesson_in_the_middle_leaves_the_others(desk):
    frames = {"a": INK, "b": picture("poison", gain=0.7), "c": picture("moss", side=40)}
    for label, frame in frames.items():
        desk.apply(desk.name(label, desk.judge(frame)))
    desk.apply(desk.undo(1))
    assert set(desk.keeper.inspector.labels) == {"a", "c", "moss", "rust"}


def test_marking_as_good_lists_the_new_passes_first_and_needs_their_acceptance(desk):
    marked, mixed, other = desk.judge(INK), desk.judge(picture("ink", "rust")), desk.judge(RUST)
    desk.prune(desk.judge(INK))
    proposal = desk.name(None, marked)
    assert changes(proposal) == [(marked.seq, "fail", "pass"), (mixed.seq, "fail", "fail")]
    assert all(each in desk.text("proposal") for each in ("1 rejected part would", "1 more could not"))
    with pytest.raises(RefusalError, match="Tick the box"):
        desk.ask("apply", proposal=proposal.id)
    desk.apply(proposal)
    verdicts = [desk.judge(frame).verdict for frame in (INK, picture("ink", "rust"), RUST)]
    assert verdicts == ["pass", mixed.verdict, other.verdict]
    [entry] = desk.site.audit.newest(9)
    assert entry.detail == "1 marked as good; 1 stored rejects would pass"


def test_the_preview_compares_with_the_running_model_and_not_with_stored_verdicts(desk):
    desk.start(pictures={"pass_every": 1})
    failed = desk.judge(INK)
    desk.apply(desk.name(None, failed))
    passed = desk.judge(INK)
    desk.apply(desk.name("ink", failed))
    proposal = desk.undo(1)
    assert changes(proposal) == [(passed.seq, "fail", "pass"), (failed.seq, "fail", "pass")]


def test_the_preview_says_that_it_left_older_parts_out(desk, monkeypatch):
    monkeypatch.setattr(limits, "PREVIEWED_PARTS", 2)
    desk.name("ink", *(desk.judge(INK) for _ in range(3)))
    assert "Older parts were not tried" in desk.text("proposal")


@pytest.mark.parametrize("worse", [{"side": 28}, {"gain": 1.18}])
def test_a_mark_that_is_corrected_no_longer_excuses_larger_or_stronger_findings(desk, worse):
    grave = desk.judge(picture("ink", **worse))
    desk.apply(desk.name(None, desk.judge(INK), grave))
    assert desk.judge(picture("ink", **worse)).verdict == "pass"
    desk.apply(desk.name("ink", grave))
    assert not any(desk.keeper.inspector._harmless.waives(harmless_like(grave)))
    assert all(desk.keeper.inspector._harmless.waives(harmless_like(desk.judge(INK))))


def harmless_like(result):
    sure = {"label": "harmless", "basis": "seen", "confidence": 1}
    return [defect.model_copy(update=sure) for defect in result.defects]


def test_unlabelled_pictures_never_become_harmless(desk, tmp_path):
    desk.apply(desk.name(None, desk.judge(INK)))
    teach_by_command(desk, Lesson(unlabelled=write_examples(tmp_path / "stream", "ink", count=8)))
    with open_model(desk.keeper.store.running_file(desk.keeper.state.current)) as file:
        assert (
            read_record(file, layout.knowledge("int8"), Knowledge).examples.labels == "harmless"
        ).sum() == 1


def test_the_chosen_defect_is_taught_and_not_the_strongest(desk):
    frame = picture("ink", "poison", gain=0.75)
    result = desk.judge(frame)
    assert result.defects[1].box < result.defects[0].box
    desk.apply(desk.name("ink", result, number=1))
    assert [label == "ink" for label in labels(desk.judge(frame))] == [True, False]


def test_a_recipes_picture_is_read_with_its_own_depth_and_mask(desk, engineer, tmp_path):
    mask, other = np.full((96, 192), 255, np.uint8), tmp_path / "other.png"
    mask[:2] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    cv2.imwrite(str(other), np.full((64, 64), 255, np.uint8))
    settings = {"bit_depth": 12, "mask": tmp_path / "mask.png"}
    desk.start(
        inspection={"bit_depth": 16, "mask": other},
        source=BY_NAME,
        recipes=[{"name": "deep", "inspection": settings}],
        updates={"trusted_keys": [engineer.public_file]},
    )
    frame = picture("ink", bits=12)
    result = desk.judge(frame, recipe="deep")
    wait_until(lambda: "Sorting the recent" not in desk.text("page"))
    assert f"{result.seq}:0:{result.id}" in desk.text("page")
    desk.apply(desk.name("ink", result))
    install(desk, engineer.sign(desk.model))
    assert labels(desk.judge(frame, recipe="deep")) == ["ink"]


def test_a_defect_is_taught_from_its_own_cameras_picture(desk):
    cameras = [{"kind": "rtsp", "name": name, "url": "rtsp://127.0.0.1/unused"} for name in ("top", "side")]
    desk.start(source=cameras, trigger={"kind": "interval", "interval_ms": 1000})
    desk.apply(desk.name("ink", desk.judge(picture("good"), INK)))
    assert labels(desk.judge(INK, picture("good"))) == ["ink"]


def test_the_view_answers_while_it_sorts_and_then_stops_waiting(desk, monkeypatch):
    results, may_go_on, measure = [desk.judge(INK) for _ in range(3)], threading.Event(), groups.measure
    desk.judge(RUST)
    monkeypatch.setattr(groups, "measure", lambda *given: may_go_on.wait() and measure(*given))
    assert "Sorting the recent defects" in desk.text("page")
    may_go_on.set()
    page = wait_until(lambda: "data-busy" not in (text := desk.text("page")) and text)
    assert all(f"{result.seq}:0:{result.id}" in page for result in results)


def test_the_export_has_each_picture_once_under_its_last_label(desk, tmp_path):
    renamed, mixed = desk.judge(picture("ink", seed=1)), desk.judge(picture("moss", "moss"))
    desk.apply(desk.name(None, desk.judge(INK), renamed, mixed))
    desk.apply(desk.name("ink", renamed))
    assert exported(desk, tmp_path / "out") == {"good": 1, "ink": 1}
    assert len(list(tmp_path.glob("out/unsorted/*.png"))) == 1


def test_a_crop_model_takes_names_and_descriptions_but_no_mark(desk, model_path, hubs, tmp_path):
    with Desk(tmp_path / "crops", model_path) as crops:
        crop = next(hubs.glob("train/*/*")).read_bytes()
        result = crops.start().judge(crop)
        with pytest.raises(RefusalError, match="never passes"):
            crops.name(None, result)
        attributes = crops.keeper.inspector.engine.recogniser.attributes
        crops.apply(crops.name("Öl fleck", result))
        crops.apply(crops.propose("describe", label="Öl fleck", attribute=attributes))
        assert labels(crops.judge(crop)) == ["öl_fleck"]
        classes = exported(crops, tmp_path / "out")
    table = read_attribute_table(tmp_path / "out/attributes.csv")
    require_rows(classes, table)
    assert (classes, table.attributes, table.rows[-1].all()) == ({"öl_fleck": 1}, attributes, True)
