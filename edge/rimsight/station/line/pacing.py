"""Triggers that need no message: free-running, at an interval, and from a camera's own input."""

import threading
import time

from rimsight.sources.cameras.camera import Camera, Shot
from rimsight.station.line.line import Line
from rimsight.station.line.trigger import Trigger

_POLL_SECONDS = 0.5
_LOST_CAMERA_SECONDS = 1.0  # between its error results, when nothing else sets the pace


class Clock:
    """Triggers at an interval, or with none as fast as the station inspects."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        line, due = self._line, time.monotonic()
        interval = (line.config.interval_ms or 0) / 1000
        while not self._stopping.wait(due - time.monotonic()):
            if not interval and not line.wait_for_room(_POLL_SECONDS):
                continue
            if all(camera.has_ended for camera in line.cameras):
                self._stopping.wait()
                return
            is_lost = not all(camera.is_ready for camera in line.cameras)
            line.trigger(Trigger())
            now = time.monotonic()
            # After a pause of the whole PC, the missed beats are not made up in a burst.
            due = (
                max(due + interval, now + interval / 2) if interval else now + _LOST_CAMERA_SECONDS * is_lost
            )


class Wire:
    """Each frame that a camera takes on its trigger input is a part."""

    def __init__(self, line: Line, camera: Camera) -> None:
        self._line, self._camera = line, camera
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        camera, was_ready = self._camera, True
        while not self._stopping:
            if shot := camera.next_shot(_POLL_SECONDS):
                self._line.offer(camera, shot)
            elif was_ready and not camera.is_ready:
                cause = "the camera is lost, and parts that go by meanwhile are not seen"
                self._line.offer(camera, Shot(pixels=None, fault=cause, arrived=time.monotonic()))
            was_ready = camera.is_ready
