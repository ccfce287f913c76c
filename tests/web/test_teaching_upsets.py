"""Lessons from the Review view, among updates, rules, kills and faults."""

import errno

import pytest

from rimsight import Inspector
from rimsight.inspection.settings import InspectionSettings
from rimsight.learning.teaching import Lesson, teach_model
from rimsight.updates import disk
from rimsight.updates.lessons import write_lesson
from rimsight.web.refusal import RefusalError
from rimsight.web.teaching import proposals
from tests.support.waiting import wait_until
from tests.updates.rig import write_examples
from tests.web.teaching_desk import BY_NAME, Desk, install, labels, picture, teach_by_command

INK, RUST = picture("ink"), picture("rust")
WAIVE_INK = {"rules": [{"label": "ink", "most_count": 1}]}


@pytest.mark.parametrize(
    "rule",
    [{"inspection": WAIVE_INK}, {"source": BY_NAME, "recipes": [{"name": "b", "inspection": WAIVE_INK}]}],
)
def test_a_lesson_that_a_rule_depends_on_cannot_be_undone(desk, rule):
    desk.apply(desk.name("moss", desk.judge(picture("moss"))))
    desk.apply(desk.name("ink", desk.judge(INK)))
    desk.updater.installer.step()
    proposal = desk.start(**rule).undo(1)
    assert (proposal.stage, "names 'ink'" in proposal.error, desk.leftovers()) == ("failed", True, [])


def test_each_of_two_damaged_lessons_can_be_undone(desk):
    desk.apply(desk.name("ink", desk.judge(INK)))
    desk.apply(desk.name("rust", desk.judge(RUST)))
    for index in desk.config.lessons_dir.glob("*/lesson.json"):
        index.write_text("!")
    desk.apply(desk.undo(0))
    desk.apply(desk.undo(0))
    assert desk.keeper.state.lessons == ()


def test_a_mark_outlives_an_update_and_a_rollback_and_its_undoing_does_too(desk, engineer):
    desk.start(updates={"trusted_keys": [engineer.public_file]})
    desk.apply(desk.name(None, desk.judge(INK)))
    install(desk, engineer.sign(desk.model, 2))
    assert (desk.judge(INK).verdict, desk.keeper.inspector.model.version) == ("pass", 2)
    install(desk, engineer.sign(desk.model, 3))
    desk.updater.roll_back()
    assert desk.judge(INK).verdict == "pass"
    desk.apply(desk.undo(0))
    desk.updater.roll_back()
    assert (desk.judge(INK).verdict, desk.keeper.inspector.model.version) == ("fail", 1)


def test_a_mark_is_no_confirmed_reject(desk, engineer, toy):
    desk.start(updates={"trusted_keys": [engineer.public_file]})
    desk.apply(desk.name(None, desk.judge(INK)))
    install(desk, engineer.sign(toy(is_blind=True)))


def test_a_model_with_marks_can_be_taught_signed_and_marked_further(desk, engineer, tmp_path):
    large = picture("ink", side=28)
    desk.apply(desk.name(None, desk.judge(large)))
    lesson = Lesson(examples=write_examples(tmp_path / "examples", "moss"))
    marked = desk.keeper.store.running_file(desk.keeper.state.current)
    teach_model(marked, tmp_path / "taught.rsm", lesson, InspectionSettings())
    with Desk(tmp_path / "other", engineer.sign(tmp_path / "taught.rsm")) as other:
        assert Inspector.load(other.model).inspect(large).verdict == "pass"
        other.start(pictures={"pass_every": 1}).apply(other.name(None, other.judge(INK)))
        assert other.judge(large).verdict == "pass"


@pytest.mark.parametrize("event", ["update", "rollback", "command"])
def test_a_preview_that_is_out_of_date_is_not_applied(desk, engineer, tmp_path, event):
    desk.start(updates={"trusted_keys": [engineer.public_file]})
    install(desk, engineer.sign(desk.model, 2))
    proposal = desk.name(None, desk.judge(INK))
    if event == "update":
        install(desk, engineer.sign(desk.model, 3))
    elif event == "rollback":
        desk.updater.roll_back()
    else:
        teach_by_command(desk, Lesson(examples=write_examples(tmp_path / "examples", "moss")))
    assert "Start again" in desk.apply(proposal, "failed").error
    entry = wait_until(lambda: (entries := desk.site.audit.newest(2))[1:] and entries[0])
    assert (entry.user, entry.action, entry.detail) == ("anna", "teach failed", proposal.error)
    desk.updater.installer.step()
    assert (desk.judge(INK).verdict, desk.leftovers()) == ("fail", [])


def test_a_lesson_that_cannot_be_logged_is_not_applied(desk):
    proposal = desk.name(None, desk.judge(INK))
    (desk.config.state_dir / "audit.jsonl").mkdir()
    with pytest.raises(IsADirectoryError):
        desk.ask("apply", proposal=proposal.id, accept="on")
    assert (proposal.stage, desk.keeper.state.lessons) == ("ready", ())


def test_a_preview_that_is_replaced_discarded_or_killed_leaves_nothing(desk):
    result = desk.judge(INK)
    replaced, discarded = desk.name(None, result), desk.name("ink", result)
    with pytest.raises(RefusalError, match="replaced"):
        desk.ask("apply", proposal=replaced.id, accept="on")
    desk.ask("discard", proposal=discarded.id)
    assert desk.leftovers() == []
    desk.name(None, result)
    desk.start().updater.installer.step()
    assert (desk.judge(INK).verdict, desk.leftovers()) == ("fail", [])


def test_a_picture_that_is_pruned_refuses_the_lesson_unless_it_was_copied(desk, monkeypatch):
    kept, pruned = desk.judge(INK), desk.judge(picture("ink", seed=1))

    def write_late(folder, material):
        desk.prune(pruned)
        write_lesson(folder, material)

    monkeypatch.setattr(proposals, "write_lesson", write_late)
    assert ("no longer kept" in desk.name("ink", kept, pruned).error, desk.leftovers()) == (True, [])
    with pytest.raises(RefusalError, match="no longer kept"):
        desk.name("ink", pruned)
    proposal = desk.name("ink", kept)
    desk.prune(kept)
    desk.apply(proposal)
    assert labels(desk.judge(INK)) == ["ink"]


@pytest.mark.parametrize("suffix", [".png", ".rsm", "state.json"])
def test_a_full_disk_changes_nothing(desk, monkeypatch, suffix):
    result, put_in_place = desk.judge(INK), disk.put_in_place

    def full(draft, target):
        if target.name.endswith(suffix):
            raise OSError(errno.ENOSPC, "No space left on device")
        put_in_place(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(disk, "put_in_place", full)
        if (proposal := desk.name(None, result)).stage == "ready":
            desk.apply(proposal, "failed")
        else:
            assert desk.leftovers() == []
    assert ("No space" in proposal.error, desk.judge(INK).verdict) == (True, "fail")
    desk.apply(desk.name(None, result))
    desk.updater.installer.step()
    assert (desk.judge(INK).verdict, desk.leftovers()) == ("pass", [])
