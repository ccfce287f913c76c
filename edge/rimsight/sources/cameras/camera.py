"""One camera, as a station sees it: fresh frames by a deadline, or an error."""

import threading
import time
from importlib.util import find_spec

from rimsight.alarms import Alarms
from rimsight.errors import CameraError, missing_extra
from rimsight.sources.cameras.capture_process import CaptureProcess
from rimsight.sources.cameras.messages import UNASKED, Message, News
from rimsight.sources.cameras.settings import CameraConfig
from rimsight.sources.cameras.shots import Repeats, Shot, WaitingShots
from rimsight.vision.arrays import Pixels

__all__ = ["Camera", "Shot", "camera_alarm"]

FAILURES_BEFORE_REOPENING = 3
FROZEN_SECONDS_BEFORE_REOPENING = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0
_PROBE_INTERVAL = 0.4
_PROBE = 1  # the request number with which a frozen camera is tried; those of grabs follow
_PACKAGES = {"pylon": "pypylon", "genicam": "harvesters"}
_FROZEN = "It is frozen: it repeats its last frame exactly. If that is normal, set allow_repeats = true."
_ENDED = "The video has ended. To play it again, restart the station, or set loop = true."


def camera_alarm(name: str) -> str:
    return f"camera_{name}"


class Camera:
    """`run` needs a thread of its own. One other thread at a time calls `grab` or `next_shot`."""

    def __init__(self, config: CameraConfig, alarms: Alarms) -> None:
        if (package := _PACKAGES.get(config.kind)) and find_spec(package) is None:
            raise missing_extra(f"Camera {config.name}", config.kind)
        self.name, self.trigger_line = config.name, config.trigger_line
        self.has_ended = False
        self._config = config
        self._alarms = alarms
        self._is_stream = config.kind in ("usb", "rtsp")
        self._repeats = None if config.allow_repeats or config.kind == "video" else Repeats()
        self._changed = threading.Condition()
        self._process: CaptureProcess | None = None
        self._is_stopped = False
        self._why_closed: str | None = "It is not open yet."
        self._frozen_since: float | None = None
        self._request = _PROBE
        self._awaited: int | None = None
        self._answer: Shot | None = None
        self._shots = WaitingShots()
        self._failures = 0
        self._frames_given = 0

    @property
    def is_ready(self) -> bool:
        return self._why_closed is None and self._frozen_since is None and not self.has_ended

    def run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._is_stopped:
            started = time.monotonic()
            try:
                self._capture()
            except (CameraError, OSError) as error:
                self._lose(str(error))
            finally:
                if self._process:
                    self._process.close()
            if time.monotonic() - started > 2 * _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            with self._changed:
                self._process = None
                self._changed.wait_for(lambda: self._is_stopped, pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._why_closed = "It has been stopped."
            if self._process:
                self._process.hang_up()
            self._changed.notify_all()

    def grab(self, deadline: float) -> Pixels:
        """A frame exposed after this call. `deadline` is on time.monotonic()."""
        with self._changed:
            shot = self._await_edge(deadline) if self._config.trigger_line else self._ask(deadline)
        if shot.pixels is None:
            raise CameraError(shot.fault)
        return shot.pixels

    def next_shot(self, timeout: float) -> Shot | None:
        """Each frame that the trigger line brings, in order, with a fault for each that was lost."""
        with self._changed:
            self._changed.wait_for(lambda: self._shots or self._is_stopped, timeout)
            if not self._shots:
                return None
            shot = self._shots.take()
        return shot if shot.fault is None else self._fault(shot.fault, shot.arrived)

    def _ask(self, deadline: float) -> Shot:
        asked = time.monotonic()
        cause = "No frame came by the deadline."
        while self._process and not (self._why_closed or self.has_ended) and time.monotonic() < deadline:
            self._request += 1
            self._awaited = self._request
            self._process.ask(self._request, asked, deadline)
            self._changed.wait_for(lambda: self._answer or self._why_closed, deadline - time.monotonic())
            answer, self._answer, self._awaited = self._answer, None, None
            if answer is None:
                break
            if answer.fault is None:
                return answer
            if answer.fault != _FROZEN or not self._is_stream:
                return self._fault(answer.fault)
            cause = _FROZEN  # a stream may repeat a frame to keep its rate, so wait for another
        if cause == _FROZEN and not self._why_closed:
            self._freeze()
        return self._fault(_ENDED if self.has_ended else self._why_closed or cause)

    def _await_edge(self, deadline: float) -> Shot:
        earliest = time.monotonic() + (self._config.exposure_us or 0) / 1e6
        while self._changed.wait_for(lambda: self._shots or self._why_closed, deadline - time.monotonic()):
            if self._why_closed:
                return self._fault(self._why_closed)
            if (shot := self._shots.take()).arrived >= earliest:
                return shot if shot.fault is None else self._fault(shot.fault)
        return self._fault(f"No trigger came on {self._config.trigger_line} by the deadline.")

    def _capture(self) -> None:
        """Returns, or raises the cause, when the camera has to be closed."""
        process = CaptureProcess(self._config, self._frames_given)
        with self._changed:
            self._process, self._failures = process, 0
        next_probe = 0.0
        probe_seconds = self._config.delay_ms / 1e3 + (self._config.exposure_us or 0) / 1e6
        while not self._is_stopped:
            message = process.receive()
            with self._changed:
                self._hear(message)
                if self._failures >= FAILURES_BEFORE_REOPENING:
                    raise CameraError(f"{self._failures} grabs in a row failed. {message.text}")
                if self._frozen_since is None:
                    continue
                now = time.monotonic()
                if now > self._frozen_since + FROZEN_SECONDS_BEFORE_REOPENING + probe_seconds:
                    raise CameraError(_FROZEN)
                if message.news == News.ALIVE and now > next_probe and not self._config.trigger_line:
                    next_probe = now + _PROBE_INTERVAL
                    process.ask(_PROBE, now, next_probe)

    def _hear(self, message: Message) -> None:
        if message.news == News.ALIVE or self._is_stopped:
            return
        if message.news == News.OPENED:
            # Only an edge can try a camera on a trigger line, and none may come until it is ready.
            if self._frozen_since is None or self._config.trigger_line:
                self._recover()
            else:
                self._frozen_since = time.monotonic()
            self._why_closed = None
            return
        if message.pixels is not None:
            self._failures = 0
        if message.news == News.LAST_FRAME:
            self._raise_alarm(_ENDED)
            self.has_ended = True
        self._frames_given += 1
        self._failures += message.news == News.FAILED
        if message.request == UNASKED:
            self._shots.add(self._judge(message), message.count)
        elif message.request == self._awaited:
            self._answer = self._judge(message)
        elif message.request == _PROBE:
            self._judge(message)
        self._changed.notify_all()

    def _judge(self, message: Message) -> Shot:
        if message.pixels is None:
            return Shot(None, message.text, message.arrived)
        if self._repeats and not self._repeats.is_new(message.pixels, is_probe=message.request == _PROBE):
            if not self._is_stream:
                self._freeze()
            return Shot(None, _FROZEN, message.arrived)
        if self._frozen_since is not None:
            self._recover()
        return Shot(message.pixels, None, message.arrived)

    def _freeze(self) -> None:
        self._raise_alarm(_FROZEN)
        self._frozen_since = self._frozen_since or time.monotonic()

    def _recover(self) -> None:
        if self.has_ended:
            self._raise_alarm(_ENDED)
        else:
            self._alarms.clear(camera_alarm(self.name))
        self._frozen_since = None

    def _lose(self, cause: str) -> None:
        with self._changed:
            if not self._is_stopped:
                self._why_closed = cause
                self._raise_alarm(cause)
                self._changed.notify_all()

    def _raise_alarm(self, cause: str) -> None:
        self._alarms.set(camera_alarm(self.name), self._about(cause))

    def _fault(self, cause: str, arrived: float = 0.0) -> Shot:
        return Shot(None, self._about(cause), arrived)

    def _about(self, cause: str) -> str:
        return f"Camera {self.name}: {cause}"
