"""The station's loop in this process, with inspections that wait on request."""

import os
import signal
import threading
import time

import pytest

from rimsight.inspection.inspector import Inspector
from rimsight.station import daemon
from rimsight.station.control import Request, ask
from tests.updates.toy import png


@pytest.fixture
def run(rig, v2, monkeypatch):
    """Runs release 2 on a probation that never ends. Returns whether the station ended itself."""
    rig.configure(probation_results=1000, hang_seconds=0.3).start().offer(v2)
    rig.stop()
    monkeypatch.setattr(daemon, "_TICK_SECONDS", 0.01)
    ended, inspect = threading.Event(), Inspector.examine

    def end(_status):
        ended.set()
        signal.raise_signal(signal.SIGTERM)

    def run_with(frames, delay):
        def slowly(*arguments):
            delay(ended)
            return inspect(*arguments)

        monkeypatch.setattr(Inspector, "examine", slowly)
        for number in range(frames):
            (rig.folder / f"incoming/{number}.png").write_bytes(png("good"))
        config = rig.config.model_copy(update={"workers": 1})
        assert daemon.run_station(config, lambda r: r.seq == frames and signal.raise_signal(signal.SIGTERM))
        return ended.is_set()

    monkeypatch.setattr(os, "_exit", end)
    return run_with


def test_a_long_healthy_queue_is_no_hang(rig, run):
    assert not run(40, lambda _: time.sleep(0.03))
    assert rig.start().running == 2


def test_a_hung_model_that_was_rolled_back_by_hand_still_ends_the_station(rig, run):
    def hang(ended):
        ask(rig.config, Request(action="rollback"))
        ended.wait(30)

    assert run(1, hang)
    assert (rig.start().running, len(rig.keeper.state.failed)) == (1, 1)
