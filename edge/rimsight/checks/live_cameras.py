"""A stopped station's cameras, opened for a command."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rimsight.alarms import Alarms
from rimsight.errors import CameraError
from rimsight.sources.cameras.camera import Camera
from rimsight.sources.cameras.settings import CameraConfig

_OPEN_SECONDS = 30.0


class QuietAlarms(Alarms):
    """For a command that reports them itself."""

    def set(self, code: str, message: str) -> None:
        self._active[code] = message


@contextmanager
def opened(config: CameraConfig) -> Iterator[Camera]:
    """Raises CameraError with the cause if the first attempt fails."""
    alarms = QuietAlarms()
    camera = Camera(config, alarms)
    thread = threading.Thread(target=camera.run, name=f"camera {camera.name}", daemon=True)
    thread.start()
    try:
        end = time.monotonic() + _OPEN_SECONDS
        while not camera.is_ready:
            if (causes := alarms.active()) or time.monotonic() > end:
                silent = f"Camera {camera.name} does not open. Check its cable and its power."
                raise CameraError(" ".join(causes.values()) or silent)
            time.sleep(0.01)
        yield camera
    finally:
        camera.stop()
        thread.join(_OPEN_SECONDS)


def patience(config: CameraConfig) -> float:
    """Seconds that a working camera never needs for a frame."""
    return 5 + config.delay_ms / 1e3 + (config.exposure_us or 0) / 1e6
