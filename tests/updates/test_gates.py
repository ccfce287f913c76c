"""Shadow mode, the hold switch and approval."""

import pytest

from rimsight.errors import UpdateError
from rimsight.updates.signed_model import verify_model
from rimsight.updates.statements import Rollback


@pytest.fixture
def blind(rig, engineer, toy):
    """A release that would pass a part that the station has just failed."""
    rig.see("good", 3)
    rig.see("rust")
    return engineer.sign(toy(is_blind=True))


def test_other_verdicts_hold_the_swap_until_it_is_approved(rig, blind):
    progress = rig.offer(blind)
    assert (progress.phase, progress.shadow.changed, rig.running) == ("held", {"fail to pass": 1}, 1)
    rig.start().updater.approve()
    assert (rig.settle().shadow, rig.running) == (progress.shadow, 2)


def test_disagreement_within_the_limit_holds_nothing(rig, blind):
    rig.configure(most_disagreement=0.25).start().see("good", 3)
    rig.see("rust")
    assert rig.offer(blind).phase == "probation"


def test_offering_again_after_a_restart_is_no_way_round_a_hold(rig, blind):
    rig.offer(blind)
    assert (rig.start().offer(blind).phase, rig.install(blind).phase) == ("held", "held")


@pytest.mark.parametrize("frames", [0, 1])
def test_a_hold_outlasts_another_offer_and_a_restart(rig, engineer, blind, frames):
    held = rig.offer(blind)
    assert rig.offer(engineer.sign(rig.model, 3, name="another")).phase == "refused"
    rig.start()
    for _ in range(frames):
        rig.see("good")
    assert (rig.offer(blind), rig.running) == (held, 1)


def test_a_hold_is_not_worn_down_by_restarts(rig, engineer, blind):
    held, another = rig.offer(blind), engineer.sign(rig.model, 3, name="another")
    for kind in ("rust", "good"):
        rig.offer(another)
        rig.start().see(kind)
        progress = rig.offer(blind)
    assert (rig.running, progress) == (1, held)


def test_a_pointer_can_accept_the_changes(rig, blind):
    rig.offer(blind)
    assert rig.offer(blind, accept_changes=True).phase == "probation"


def test_a_bad_models_verdicts_do_not_hold_up_its_cure(rig, engineer, blind):
    rig.offer(blind, accept_changes=True)
    rig.see("rust", 2)
    rig.updater.roll_back()
    progress = rig.offer(engineer.sign(rig.model, 3))
    assert (progress.phase, progress.shadow.frames, progress.shadow.changed) == ("probation", 6, {})


def test_the_swap_waits_for_live_frames(rig, v2):
    rig.configure(shadow_frames=2).start().see("good")
    assert ("Waiting for 2" in rig.offer(v2).detail, rig.running) == (True, 1)
    rig.see("rust")
    assert (rig.settle().shadow.frames, rig.running) == (2, 2)


def test_the_hold_switch_outranks_approval_and_outlasts_a_restart(rig, v2):
    rig.updater.hold(True)
    assert rig.start().offer(v2, accept_changes=True).phase == "held"
    rig.updater.approve()
    assert (rig.settle().phase, rig.running) == ("held", 1)
    rig.updater.hold(False)
    assert (rig.settle().phase, rig.running) == ("probation", 2)


def test_releasing_the_hold_switch_approves_nothing(rig, blind):
    rig.updater.hold(True)
    rig.offer(blind)
    rig.updater.hold(False)
    assert rig.settle().phase == "held"


def test_a_rollback_order_withdraws_a_held_model(rig, engineer, blind):
    rig.offer(blind)
    assert rig.hear(engineer.order(Rollback, model=verify_model(blind, None).id)).phase == "rolled_back"
    with pytest.raises(UpdateError, match="No update"):
        rig.updater.approve()


def test_a_rollback_order_for_another_release_leaves_an_update_as_it_is(rig, engineer, blind):
    other = verify_model(engineer.sign(rig.model, 3), None).id
    held = rig.offer(blind)
    assert rig.hear(engineer.order(Rollback, model=other)) == held
    assert other.sha256 in rig.keeper.state.failed


def test_approval_while_waiting_for_frames_lifts_no_doubt_that_comes_later(rig, blind):
    rig.configure(shadow_frames=5).start().see("rust")
    rig.offer(blind)
    rig.updater.approve()
    assert (rig.settle().phase, rig.running) == ("held", 1)
