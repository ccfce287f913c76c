"""Files that stations already hold must stay readable. Never write the samples again: add new ones."""

import json
import shutil
from pathlib import Path

from rimsight.learning.extraction import Spot
from rimsight.updates.lessons import read_lesson
from rimsight.updates.signatures import unseal

SAMPLES = Path(__file__).parent / "format-1"


def test_a_state_of_format_1(rig):
    rig.models.mkdir()
    shutil.copy(SAMPLES / "state.json", rig.models)
    state, _ = rig.keeper.store.read_state()
    assert [slot.model.release for slot in state.slots] == [2, 1]
    assert (state.hold, state.update.phase, state.update.pointer.model.release) == (True, "held", 4)
    assert state.current.lessons == state.lessons != ()
    assert all([state.failed, state.counters, state.newest, state.added_keys, state.revoked_keys])
    rig.keeper.store.save(state)
    assert json.loads((rig.models / "state.json").read_text())["state"]["format"] == 2
    assert rig.keeper.store.read_state() == (state, True)


def test_a_lesson_of_format_1():
    lesson = read_lesson(SAMPLES / "lesson", is_new=False)
    assert (lesson.table.attributes, lesson.table.classes) == (("dark", "round"), ("ink",))
    assert lesson.table.rows.tolist() == [[1, 0.5]]
    pictures = lesson.confirmed + lesson.followers + lesson.unlabelled
    assert [(each.label, each.group) for each in pictures] == [("ink", "g"), ("ink", "g"), ("", "")]


def test_a_lesson_of_format_2():
    folder = SAMPLES.with_name("format-2") / "lesson"
    marked, named = read_lesson(folder, is_new=False).confirmed
    assert (marked.label, marked.spot) == ("harmless", Spot((1, 2, 3, 4), 20, False, 1.5))
    assert (marked.optics.bit_depth, marked.optics.mask.parent) == (12, folder)
    assert (named.label, named.box, named.optics) == ("ink", (8, 8, 4, 4), None)


def test_signed_statements_of_format_1():
    lines = (SAMPLES / "signed.txt").read_bytes().splitlines()
    assert [unseal(line, None)[0].kind for line in lines] == ["release", "pointer", "rollback", "keys"]
