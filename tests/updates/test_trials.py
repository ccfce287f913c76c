"""Signed models that cannot run here."""

import signal
import threading
from contextlib import contextmanager

import psutil
import pytest

from rimsight.updates.trial import InterruptedTrialError
from tests.support.models import rewritten
from tests.support.waiting import wait_until


def check_remembered(rig, file, why):
    pointer = rig.engineer.pointer(file)
    progress = rig.hear(pointer)
    assert (progress.phase, rig.running) == ("refused", 1)
    assert why in progress.detail
    assert rig.start().hear(pointer).phase == "refused"
    assert "failed here before" in rig.offer(file).detail
    assert (rig.running, len(rig.engineer.server.starts)) == (1, 1)


@contextmanager
def trial_ended_by(number):
    def end():
        children = psutil.Process().children
        trials = wait_until(
            lambda: [c for c in children() if "rimsight.updates.trial_process" in c.cmdline()]
        )
        trials[0].send_signal(number)

    thread = threading.Thread(target=end)
    thread.start()
    try:
        yield
    finally:
        thread.join()


@pytest.fixture
def hanging(engineer, toy):
    return engineer.sign(toy(on_poison="hangs", golden_frame="poison"))


def test_a_model_that_crashes_is_remembered(real_rig, hanging):
    with trial_ended_by(signal.SIGSEGV):
        check_remembered(real_rig, hanging, "crashed")


def test_a_model_that_hangs_is_remembered(real_rig, hanging):
    check_remembered(real_rig.configure(check_seconds=2).start(), hanging, "did not finish")


def test_a_model_that_fails_its_golden_images_is_remembered(real_rig, engineer, toy):
    check_remembered(real_rig, engineer.sign(toy(wrong_golden=("int8", "float"))), "golden")


def test_a_model_that_lacks_a_member_is_remembered(rig, engineer, tmp_path):
    def remove_graphs(members):
        del members["int8/backbone.onnx"], members["float/backbone.onnx"]

    check_remembered(rig, engineer.sign(rewritten(rig.model, tmp_path / "m.rsm", remove_graphs)), "has no")


def test_a_model_that_fails_on_a_recent_frame_is_remembered(rig, engineer, toy):
    rig.see("poison")
    check_remembered(rig, engineer.sign(toy(on_poison="faults")), "recent frame")


def test_checks_that_are_killed_are_tried_three_times_and_not_remembered(real_rig, hanging):
    real_rig.updater.hear_order(real_rig.engineer.pointer(hanging))
    for _ in range(2):
        with trial_ended_by(signal.SIGKILL), pytest.raises(InterruptedTrialError):
            real_rig.settle()
    with trial_ended_by(signal.SIGKILL):
        assert real_rig.settle().phase == "refused"
    assert not real_rig.keeper.state.failed


def test_if_int8_disagrees_float_runs_with_an_alarm(rig, engineer, toy):
    rig.upgrade(2, toy(wrong_golden=("int8",)))
    assert (rig.keeper.inspector.precision, list(rig.alarms.active())) == ("float", ["precision"])
    rig.upgrade(3)
    assert (rig.keeper.inspector.precision, rig.alarms.active()) == ("int8", {})


def test_a_model_that_the_settings_do_not_fit_is_refused_until_they_do(rig, engineer, model_path):
    crops = engineer.sign(model_path, name="toy")
    progress = rig.configure("[inspection]\nmm_per_pixel = 0.1").start().offer(crops)
    assert (progress.phase, "mm_per_pixel" in progress.detail) == ("refused", True)
    assert rig.configure().start().offer(crops).phase == "probation"
