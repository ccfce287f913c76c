"""A camera that sends frames all the time. They are read as they come, so that none grows old in a buffer."""

import math
import time

import cv2

from rimsight.errors import CameraError
from rimsight.sources.cameras.driver import GrabFailed, Report
from rimsight.sources.cameras.messages import Message, News
from rimsight.sources.cameras.pixel_formats import check_size, from_opencv
from rimsight.vision.arrays import Pixels

# When a frame is asked for, one may be on the wire and the next on the sensor.
FRAMES_IN_FLIGHT = 2
_MOST_SECONDS_BEHIND = 4.0
_STEADY_FRAMES = 3
_CLOCK_DRIFT = 1e-3  # far more than two quartz clocks differ by


class StreamClock:
    """When each frame would have been read, had this process never fallen behind.

    A frame's lag is the time of reading less the stream's own stamp. The least lag seen is that of a frame
    which did not wait, so any more than that was spent in a buffer.
    """

    def __init__(self) -> None:
        self._least_lag = math.inf
        self._stamp = -math.inf
        self._now = 0.0
        self.is_catching_up = True

    def due(self, stamp: float, now: float) -> float:
        lag = now - stamp
        allowed = self._least_lag + _CLOCK_DRIFT * (now - self._now)
        has_no_stamps = stamp == self._stamp == 0
        self.is_catching_up = not has_no_stamps and allowed - lag > (stamp - self._stamp) / 4
        self._least_lag = lag if has_no_stamps else min(lag, allowed)
        self._stamp, self._now = stamp, now
        return stamp + self._least_lag


class Stream:
    is_streaming = True
    has_ended = False

    def __init__(self, capture: cv2.VideoCapture, delay_ms: float, report: Report) -> None:
        check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        self._capture = capture
        self._delay = delay_ms / 1000
        self._report = report
        self._clock = StreamClock()
        # Frames pile up while a stream opens, and the clock is right only once they are read.
        steady = 0
        while steady < _STEADY_FRAMES:
            self._next()
            steady = 0 if self._clock.is_catching_up else steady + 1

    def take(self, asked: float) -> Pixels:
        earliest = asked + self._delay
        since = 0
        while since <= FRAMES_IN_FLIGHT:
            if self._next() >= earliest:
                since += 1
            self._report(Message(News.ALIVE))
        is_read, frame = self._capture.retrieve()
        if not is_read:
            raise GrabFailed("A frame could not be decoded.")
        return from_opencv(frame)

    def tend(self) -> None:
        self._next()

    def close(self) -> None:
        self._capture.release()

    def _next(self) -> float:
        if not self._capture.grab():
            raise CameraError("Its stream has stopped. Check the camera, its cable and its power.")
        now = time.monotonic()
        due = self._clock.due(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
        if now - due > _MOST_SECONDS_BEHIND:
            raise CameraError("Its stream runs seconds behind. Lower its frame rate or its size.")
        return due
