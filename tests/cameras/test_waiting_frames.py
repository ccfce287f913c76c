import numpy as np
import pytest

from rimsight import limits
from rimsight.sources.cameras.shots import Repeats, Shot, WaitingShots
from rimsight.sources.cameras.stream import StreamClock


def test_frames_beyond_the_budget_become_faults_and_none_is_forgotten(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_SHOT_BYTES", 200)
    monkeypatch.setattr(limits, "WAITING_SHOTS", 5)
    waiting = WaitingShots()
    waiting.add(Shot(None, "skipped", 0), count=2)
    for level in range(50):
        waiting.add(Shot(np.full((10, 10), level, np.uint8), None, 0))
    assert len(waiting._runs) == 5
    shots = [waiting.take() for _ in range(52)]
    assert not waiting
    assert [shot.fault or shot.pixels[0, 0] for shot in shots[:4]] == ["skipped", "skipped", 0, 1]
    assert all("dropped" in shot.fault for shot in shots[4:])
    waiting.add(Shot(np.zeros((10, 10), np.uint8), None, 0))
    assert waiting.take().fault is None


def test_one_changed_pixel_is_a_new_frame_and_a_probe_is_remembered_too():
    repeats, frame = Repeats(), np.zeros((100, 100), np.uint8)
    changed = frame.copy()
    changed[37, 5] = 1
    assert repeats.is_new(frame, is_probe=False)
    assert repeats.is_new(changed, is_probe=True)
    assert not repeats.is_new(frame, is_probe=False)
    assert not repeats.is_new(changed, is_probe=False)


def test_a_frame_read_late_is_dated_by_its_stamp():
    clock = StreamClock()
    for stamp in (0, 0.04, 0.08):
        assert clock.due(stamp, 100 + stamp) == pytest.approx(100 + stamp)
    assert clock.due(0.12, 102) == pytest.approx(100.12, abs=0.005)


def test_the_pile_at_the_start_is_told_from_live_frames():
    clock, states = StreamClock(), []
    for stamp, now in [(0, 100), (0.04, 100.001), (0.08, 100.002), (0.12, 100.04), (0.16, 100.08)]:
        clock.due(stamp, now)
        states.append(clock.is_catching_up)
    assert states[1:] == [True, True, False, False]


@pytest.mark.parametrize("speed", [0, 0.9998, 1.0002])
def test_a_drifting_or_missing_clock_does_not_age_frames(speed):
    clock = StreamClock()
    assert max(now - clock.due(now * speed, now) for now in range(10_000)) < 0.001
