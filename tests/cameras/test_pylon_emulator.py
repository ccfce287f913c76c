import fcntl
import signal
import threading

import numpy as np
import pytest

from rimsight.errors import CameraError
from rimsight.sources.cameras import camera as camera_module
from tests.support.waiting import wait_until

FREE_RUNNING = {"TriggerMode": "Off"}  # the emulator has no wire, so its own clock stands in for edges


def test_each_grab_gets_its_own_picture_bit_for_bit(emulated):
    rng = np.random.default_rng(0)
    pictures = [rng.integers(0, 256, shape, np.uint8) for shape in [(48, 64), (1031, 777), (9, 8)]]
    camera = emulated(pictures).when_ready()
    for picture in pictures * 2:
        np.testing.assert_array_equal(camera.frame(), picture, strict=True)


@pytest.mark.parametrize("pixel_format", ["BayerRG8", "BayerGB12", "BGRA8Packed", "RGB16Packed"])
def test_colours_arrive_as_rgb(emulated, pixel_format):
    picture = np.full((48, 64, 3), (200, 100, 30), np.uint8)
    frame = emulated([picture], pixel_format=pixel_format).when_ready().frame()
    assert frame.dtype == np.uint8
    np.testing.assert_allclose(frame.astype(int), picture, atol=1)


def test_failed_grabs_are_errors_and_only_three_in_a_row_reopen(emulated):
    forced = {"ForceFailedBufferCount": 1, "ForceFailedBuffer": True}
    camera = emulated([1, 2, None, None, 5, None, None, None], features=forced).when_ready()
    first = camera.process()

    def fail(times, cause):
        for _ in range(times):
            with pytest.raises(CameraError, match=cause):
                camera.frame()

    fail(1, "incompletely grabbed")
    assert camera.level() == 2
    fail(2, "grab failed")
    assert camera.level() == 5
    assert camera.process() == first
    assert not camera.alarm()
    fail(3, "grab failed")
    camera.reopened_after(first)
    fail(1, "incompletely grabbed")
    assert camera.level() == 2


def stall(picture):
    """A lease keeps the emulator from opening the picture until the returned file is closed."""
    held = picture.open()
    fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would end the tests
    fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    return held


def test_a_late_frame_is_not_given_to_the_next_grab(emulated, tmp_path):
    camera = emulated([1, 2, 3]).when_ready()
    with stall(tmp_path / "served/000000.png") as held:
        while fcntl.fcntl(held, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
            with pytest.raises(CameraError, match="by the deadline"):
                camera.frame(0.1)
        threading.Timer(0.05, held.close).start()
        assert camera.level() == 2


def test_a_frame_that_was_given_up_is_not_given_to_the_next_grab(emulated, tmp_path):
    camera = emulated([1, 2, 3], allow_repeats=True).when_ready()
    assert camera.level() == 1
    threading.Timer(3.5, stall(tmp_path / "served/000001.png").close).start()
    with pytest.raises(CameraError, match="sent no frame"):
        camera.frame()
    assert camera.level() == 1  # acquisition began anew, and the emulator with it


def test_a_frozen_camera_gives_an_error_and_recovers_unasked(emulated, caplog):
    camera = emulated([1, 1, 1, 2, 3, 4]).when_ready()
    camera.frame()[:] = 99  # what its receiver does to a frame must not hide a repeat
    with pytest.raises(CameraError, match="frozen"):
        camera.frame()
    assert "camera_camera: Camera camera: It is frozen" in caplog.text
    assert not camera.when_ready().alarm()
    assert camera.level() >= 3


def test_a_camera_that_stays_frozen_is_reopened_and_stays_not_ready(emulated, monkeypatch):
    monkeypatch.setattr(camera_module, "FROZEN_SECONDS_BEFORE_REOPENING", 0.1)
    camera = emulated([1]).when_ready()
    camera.frame()
    first = camera.process()

    def is_frozen():
        with pytest.raises(CameraError, match=r"frozen|deadline"):
            camera.frame()
        return "frozen" in camera.alarm()

    assert is_frozen()
    wait_until(lambda: not first.is_running())
    wait_until(lambda: camera._why_closed is None)
    assert not camera.is_ready
    assert is_frozen()


def test_a_camera_without_a_trigger_starts_anew_for_each_grab_and_repeats_can_be_allowed(emulated):
    camera = emulated([1, 2, 3], features=FREE_RUNNING, allow_repeats=True).when_ready()
    assert [camera.level() for _ in range(3)] == [1, 1, 1]


def test_no_edge_is_an_error_but_not_a_lost_camera(emulated):
    camera = emulated([1], trigger_line="Line1").when_ready()
    first = camera.process()
    for _ in range(5):
        with pytest.raises(CameraError, match="No trigger came on Line1"):
            camera.frame(0.02)
    assert camera.next_shot(0.02) is None
    assert camera.is_ready
    assert camera.process() == first


def test_every_edge_gives_a_shot_in_order(emulated):
    features = FREE_RUNNING | {"AcquisitionFrameRate": 20}
    camera = emulated([1, None, 3, 3, 5], trigger_line="Line1", features=features)
    shots = [camera.next_shot(60) for _ in range(6)]
    assert [shot.fault or shot.pixels.flat[0] for shot in shots[::2]] == [1, 3, 5]
    assert "grab failed" in shots[1].fault
    assert "frozen" in shots[3].fault
    assert shots[3].pixels is None
    assert [shot.arrived for shot in shots] == sorted(shot.arrived for shot in shots)


def test_a_grab_on_a_trigger_line_drops_the_frames_of_earlier_edges(emulated):
    features = FREE_RUNNING | {"AcquisitionFrameRate": 10}
    camera = emulated(range(250), trigger_line="Line1", features=features)
    wait_until(lambda: camera._frames_given >= 3)
    assert camera.level() >= 3


def test_one_of_several_cameras_is_chosen_by_serial(emulated):
    unchosen = emulated([1], cameras=2)
    assert 'Set serial to one of "0815-0000", "0815-0001"' in wait_until(unchosen.alarm)
    unchosen.stop()
    assert emulated([1], cameras=2, serial="0815-0001").when_ready().level() == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gain": 999}, "Gain = 999: Value 999.000000 must be smaller"),
        ({"trigger_line": "Line9"}, "TriggerSource = Line9: it offers Software, Line1"),
        ({"features": {"Gama": 1.5}}, "Gama = 1.5: it has no such feature"),
    ],
)
def test_a_refused_setting_keeps_the_camera_closed(emulated, settings, cause):
    camera = emulated([1], name="top", **settings)
    assert cause in wait_until(camera.alarm)
    assert not camera.is_ready
    with pytest.raises(CameraError, match=f"Camera top: It refuses {cause}"):
        camera.frame(3600)
    assert camera.next_shot(0.01) is None
