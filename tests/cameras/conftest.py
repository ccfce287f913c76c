import threading
import time

import numpy as np
import psutil
import pytest

from rimsight.alarms import Alarms
from rimsight.sources.cameras.camera import Camera
from rimsight.sources.cameras.settings import CameraConfig
from tests.support.cameras import emulator, write_pictures
from tests.support.waiting import wait_until


class RunningCamera(Camera):
    def __init__(self, table):
        self.alarms = Alarms()
        super().__init__(CameraConfig.model_validate(table), self.alarms)
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def alarm(self):
        return self.alarms.active().get(f"camera_{self.name}", "")

    def when_ready(self):
        wait_until(lambda: self.is_ready, explain=self.alarm)
        return self

    def frame(self, seconds=60):
        return self.grab(time.monotonic() + seconds)

    def level(self):
        return int(self.frame().flat[0])

    def process(self):
        return psutil.Process(self._process._process.pid)

    def reopened_after(self, process):
        wait_until(lambda: not process.is_running())
        return self.when_ready()


@pytest.fixture
def start():
    cameras = []

    def start(table):
        cameras.append(RunningCamera(table))
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.stop()
        camera.thread.join()


@pytest.fixture
def emulated(start, tmp_path, monkeypatch):
    """Starts the emulator on pictures. A number stands for a picture of that grey level."""

    def emulated(pictures, cameras=1, **settings):
        pictures = [np.full((48, 64), p, np.uint8) if isinstance(p, int) else p for p in pictures]
        monkeypatch.setenv("PYLON_CAMEMU", str(cameras))
        return start(emulator(write_pictures(tmp_path / "served", pictures), **settings)[0])

    return emulated
