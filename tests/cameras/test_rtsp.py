import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rimsight.errors import CameraError
from tests.support.rtsp import PASSWORD, PROGRAM, RtspServer, time_shown
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs mediamtx, which `make programs` installs")


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture
def watch(start, server):
    # The test's encoder and server are the delay here, and a busy machine lengthens it.
    return lambda **settings: start(server.source | {"delay_ms": 500} | settings)


def assert_fresh(camera):
    def times():
        asked = time.monotonic()
        try:
            return asked, time_shown(camera.frame()), time.monotonic()
        except CameraError:
            return None

    asked, shown, answered = wait_until(times, explain=camera.alarm)
    assert asked < shown < answered


def test_a_server_goes_silent_dies_and_returns(watch, server, caplog, capfd):
    camera = watch().when_ready()
    assert_fresh(camera)
    process = camera.process()
    visible = str([process.cmdline(), process.environ()])
    assert {link.type.name for link in process.net_connections("inet")} == {"SOCK_STREAM"}

    server.go_silent()
    with pytest.raises(CameraError):
        camera.frame()
    assert camera.alarm()
    assert not camera.is_ready

    server.kill()
    wait_until(lambda: "refuses the connection" in camera.alarm(), explain=camera.alarm)

    server.start()
    assert_fresh(camera.when_ready())
    assert not camera.alarm()
    assert PASSWORD[:6] not in visible + caplog.text + "".join(capfd.readouterr())


def test_frames_that_piled_up_are_not_taken_for_new(watch):
    camera = watch().when_ready()
    process = camera.process()
    process.suspend()
    time.sleep(1.5)
    threading.Timer(0.7, process.resume).start()  # after delay_ms, which therefore cannot hide the pile
    assert_fresh(camera)


def test_the_first_frame_of_a_stream_is_a_whole_picture(watch):
    def first_time_shown(pause):
        time.sleep(pause)  # so that each joins at another point between two key frames
        return time_shown(watch(delay_ms=0).when_ready().frame())

    with ThreadPoolExecutor(4) as pool:
        for shown in pool.map(first_time_shown, [0, 0.12, 0.24, 0.36]):
            assert 0 < time.monotonic() - shown < 600


def test_a_stuck_picture_is_frozen_until_it_moves(watch, server):
    camera = watch(delay_ms=0).when_ready()
    server.stuck_at = 1e-6  # all black, which every frame decodes to exactly

    def is_frozen():
        try:
            camera.frame(1)
        except CameraError as error:
            return "frozen" in str(error)

    wait_until(is_frozen)
    assert not camera.is_ready
    assert "frozen" in camera.alarm()
    server.stuck_at = None
    assert not camera.when_ready().alarm()


def test_a_wrong_password_is_named_but_not_shown(watch, tmp_path, caplog, capfd):
    (tmp_path / "wrong").write_text("hunter2")
    alarm = wait_until(watch(password_file=tmp_path / "wrong").alarm)
    assert "refuses the login" in alarm
    assert "hunter2" not in alarm + caplog.text + "".join(capfd.readouterr())


def test_a_password_file_that_is_no_utf8_is_named(watch, tmp_path):
    (tmp_path / "wide").write_text("hunter2", encoding="utf-16")
    assert "wide must be readable" in wait_until(watch(password_file=tmp_path / "wide").alarm)
