import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from rimsight.errors import CameraError
from tests.support.cameras import write_video
from tests.support.waiting import wait_until

STATION = """
import json, sys, threading, time
from rimsight.alarms import Alarms
from rimsight.sources.cameras.camera import Camera
from rimsight.sources.cameras.settings import CameraConfig
camera = Camera(CameraConfig(**json.loads(sys.argv[1])), Alarms())
threading.Thread(target=camera.run).start()
while not camera.is_ready:
    time.sleep(0.01)
print("ready", flush=True)
"""


def test_a_camera_lost_while_idle_is_reopened_with_its_settings(emulated, caplog):
    camera = emulated([1, 2, 3], features={"Width": 32, "Height": 16}).when_ready()
    assert [camera.level(), camera.level()] == [1, 2]
    first = camera.process()
    first.kill()
    camera.reopened_after(first)
    assert "camera_camera: Camera camera: Its capture process ended" in caplog.text
    assert not camera.alarm()
    np.testing.assert_array_equal(camera.frame(), np.full((16, 32), 1))


def test_a_hung_driver_gives_an_error_and_is_replaced(emulated, caplog):
    camera = emulated([1, 2]).when_ready()
    first = camera.process()
    first.suspend()
    wait_until(lambda: first.status() == psutil.STATUS_STOPPED)
    with pytest.raises(CameraError, match="by the deadline"):
        camera.frame(0.05)
    with pytest.raises(CameraError, match="hung"):
        camera.frame(3600)
    assert camera.reopened_after(first).level() == 1
    assert "hung" in caplog.text


@pytest.mark.parametrize("call", ["frame", "next_shot"])
def test_stop_ends_a_wait_and_the_process(emulated, call):
    camera = emulated([1], trigger_line="Line1").when_ready()
    process = camera.process()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(getattr(camera, call), 600)
        wait_until(waiting.running)
        camera.stop()
        assert "stopped" in str(waiting.exception(60)) if call == "frame" else waiting.result(60) is None
    camera.thread.join()
    assert not process.is_running()
    assert not camera.alarm()


def test_the_process_is_light_and_keeps_out_of_the_stations_affairs(emulated, monkeypatch, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    camera = emulated([1]).when_ready()
    process = camera.process()
    assert "NOTIFY_SOCKET" not in process.environ()
    libraries = Path(f"/proc/{process.pid}/maps").read_text()
    assert not [name for name in ("onnxruntime", "llvmlite", "pydantic") if name in libraries]
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        process.send_signal(number)
    assert camera.level() == 1
    assert camera.process() == process


def test_not_even_a_hung_process_survives_the_station(tmp_path):
    video = write_video(tmp_path / "parts.avi", [np.zeros((16, 16, 3), np.uint8)])
    command = [sys.executable, "-c", STATION, json.dumps({"kind": "video", "path": str(video)})]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as station:
        try:
            assert station.stdout.readline() == b"ready\n"
            (child,) = psutil.Process(station.pid).children()
            os.kill(child.pid, signal.SIGSTOP)
        finally:
            station.kill()

    def is_gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_gone)
