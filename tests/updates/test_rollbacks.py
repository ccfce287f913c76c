"""Probation, rollbacks, and files that decay."""

import pytest

from rimsight.errors import ConfigError, ModelError, UpdateError
from rimsight.inspection.look import Look
from rimsight.updates.statements import Rollback


def decay(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_faults_on_probation_roll_back_and_are_remembered(rig, engineer, toy):
    file = engineer.sign(toy(on_poison="faults"))
    rig.hear(pointer := engineer.pointer(file))
    assert rig.see("poison", 3).verdict == "error"
    assert (rig.running, "rolled_back" in rig.alarms.active()) == (1, True)
    assert (rig.start().hear(pointer).phase, rig.offer(file).phase) == ("rolled_back", "refused")


def test_rejects_and_bad_pictures_are_no_fault_of_a_model(rig, v2):
    rig.offer(v2)
    rig.updater.observe([Look(rig.keeper.inspector.inspect(b"no picture"))] * 5)
    assert rig.settle().phase == "probation"
    rig.see("rust", 3)
    assert (rig.settle().phase, rig.updater.report().since.rejects) == ("installed", 8)


def test_two_deaths_on_probation_roll_back_and_are_remembered(rig, v2):
    rig.offer(v2)
    assert [rig.start().running for _ in range(3)] == [2, 1, 1]
    assert "died" in rig.offer(v2).detail


def test_clean_stops_and_mistakes_in_the_settings_are_no_deaths(rig, v2):
    rig.offer(v2)
    rig.stop().start().stop().configure('[[inspection.rules]]\nlabel = "typo"\nmost_count = 1')
    for _ in range(3):
        with pytest.raises(ConfigError):
            rig.start()
    assert rig.configure().start().running == 2


def test_deaths_after_probation_do_not_count(rig):
    rig.upgrade(2)
    assert {rig.start().running for _ in range(3)} == {2}


def test_a_proven_model_is_kept_through_many_unproven_ones(rig, engineer):
    rig.upgrade(2)
    for release in range(3, 7):
        rig.offer(engineer.sign(rig.model, release))
    assert len(list(rig.models.glob("*.rsm"))) == 2
    rig.updater.roll_back()
    assert rig.running == 2


def test_a_signed_rollback_happens_once_however_often_it_is_heard(rig, engineer):
    rig.upgrade(2)
    rig.upgrade(3)
    rig.hear(order := engineer.order(Rollback, model=rig.updater.report().running))
    rig.start().hear(order)
    assert rig.running == 2


def test_with_nothing_to_go_back_to_the_model_stays(rig):
    with pytest.raises(UpdateError, match="no earlier model"):
        rig.updater.roll_back()


def test_a_model_that_decayed_gives_way_and_can_be_fetched_again(rig, engineer):
    rig.upgrade(2)
    rig.offer(v3 := engineer.sign(rig.model, 3))
    decay(rig.keeper.store.running_file(rig.keeper.state.current))
    assert (rig.start().running, list(rig.alarms.active())) == (2, ["model_damaged"])
    rig.offer(v3)
    assert (rig.running, rig.alarms.active()) == (3, {})


@pytest.mark.parametrize("names", [("state.json", "state-copy.json"), ("state-copy.json", "state.json")])
def test_a_copy_of_the_state_that_decayed_is_mended(rig, names):
    rig.upgrade(2)
    for name in names:
        decay(rig.models / name)
        assert rig.start().running == 2


def test_with_both_copies_decayed_the_station_does_not_guess(rig):
    rig.upgrade(2)
    for path in rig.models.glob("*.json"):
        decay(path)
    with pytest.raises(ModelError, match="damaged"):
        rig.start()


def test_another_model_in_the_settings_wins_and_gets_the_lessons(rig, toy):
    rig.upgrade(2)
    rig.teach()
    rig.model = toy(on_poison="faults")
    rig.configure().start().settle()
    assert (rig.running, rig.name_for("ink")) == (1, "ink")
