import shutil

import pytest

from rimsight.errors import UpdateError
from rimsight.learning.teaching import Lesson, teach_model
from rimsight.updates.lesson_folders import new_folder
from tests.updates.rig import write_examples

WAIVE = '[[inspection.rules]]\nlabel = "{}"\nmost_count = 1\nleast_confidence = 0.5'


def test_a_lesson_says_what_was_learnt_and_survives_a_kill_and_an_update(rig):
    assert rig.name_for("ink") != "ink"
    assert rig.teach() == ["New class: ink.", "ink: 3 examples (+3), 3 confirmed."]
    shutil.rmtree(rig.folder / "examples-ink")
    assert rig.start().name_for("ink") == "ink"
    rig.upgrade(2)
    assert (rig.name_for("ink"), bool(rig.see("good").model.lessons)) == ("ink", True)


def test_a_lesson_survives_a_rollback_to_before_it_even_if_a_rule_names_it(rig):
    rig.upgrade(2)
    rig.teach()
    rig.configure(WAIVE.format("ink")).start().updater.roll_back()
    assert rig.see("ink").verdict == "fail"
    rig.settle()
    assert (rig.running, rig.name_for("ink"), rig.see("ink").verdict) == (1, "ink", "pass")


def test_a_taught_copy_that_decayed_is_taught_again(rig):
    rig.teach()
    next(rig.models.glob("*.rsm")).write_bytes(b"")
    rig.start().settle()
    assert rig.name_for("ink") == "ink"


def test_a_confirmed_reject_that_would_pass_holds_the_swap(rig, engineer, toy):
    rig.teach()
    progress = rig.offer(engineer.sign(toy(is_blind=True)), accept_changes=True)
    assert (progress.phase, "miss 3 of the confirmed rejects" in progress.detail) == ("held", True)
    rig.updater.approve()
    rig.settle()
    rig.upgrade(3)
    assert rig.name_for("ink") == "ink"


def test_a_confirmed_reject_that_only_the_new_model_waives_holds_the_swap(rig, v2):
    rig.teach()
    # The trial reads these settings, while the running model keeps those without the rule.
    rig.keeper.store.setup = rig.configure(WAIVE.format("ink")).config
    assert "confirmed rejects" in rig.offer(v2).detail


def test_a_confirmed_defect_that_the_plant_already_waives_holds_nothing(rig, v2):
    rig.teach()
    assert rig.configure(WAIVE.format("ink")).start().offer(v2).phase == "probation"


@pytest.mark.parametrize("pattern", ["*.png", "lesson.json"])
def test_a_lesson_that_decayed_holds_the_swap_and_keeps_its_alarm(rig, v2, pattern):
    rig.teach()
    spoilt = next(rig.state_dir.glob(f"lessons/*/{pattern}"))
    rig.teach("verdigris", "moss")
    spoilt.write_bytes(b"!")
    assert "cannot take a lesson" in rig.offer(v2).detail
    rig.updater.approve()
    rig.settle()
    assert (rig.start().running, list(rig.alarms.active())) == (2, ["lessons"])


def test_lessons_that_were_taught_elsewhere_hold_the_swap(rig, v2, tmp_path):
    lesson = Lesson(examples=write_examples(tmp_path / "examples", "ink"))
    teach_model(rig.model, tmp_path / "taught.rsm", lesson, rig.config.inspection)
    rig.model = tmp_path / "taught.rsm"
    assert "no pictures" in rig.configure().start().offer(v2).detail


def test_a_lesson_that_cannot_be_applied_is_refused_and_removed(rig):
    with pytest.raises(UpdateError, match="finds no defect"):
        rig.teach("ink", "good")
    assert (rig.updater.report().lessons, list(rig.config.lessons_dir.iterdir())) == (0, [])


def test_a_folder_is_left_while_it_is_written_and_removed_if_it_is_abandoned(rig):
    with new_folder(rig.config.lessons_dir) as folder:
        rig.settle()
        assert folder.exists()
    rig.settle()
    assert not folder.exists()


def test_losing_the_state_loses_no_picture(rig):
    rig.teach()
    rig.settle()
    shutil.rmtree(rig.models)
    rig.start().upgrade(2)
    assert len(list(rig.state_dir.glob("lessons/*/*.png"))) == 3


def test_a_picture_that_cannot_be_decoded_is_named_and_holds_up_no_update(rig, rimsight, v2, tmp_path):
    examples = write_examples(tmp_path / "own", "ink")
    (examples / "ink/cut.png").write_bytes(b"!")
    assert "cut.png" in rimsight("teach", "--examples", examples, "--config", rig.toml).err
    assert rig.start().offer(v2).phase == "probation"
