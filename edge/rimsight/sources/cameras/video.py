"""A video file, which gives its next frame for each grab."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from rimsight.errors import CameraError
from rimsight.sources.cameras.driver import GrabFailed, Report
from rimsight.sources.cameras.messages import Message, News
from rimsight.sources.cameras.pixel_formats import check_size, from_opencv
from rimsight.vision.arrays import Pixels

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig


class Video:
    is_streaming = False

    def __init__(self, config: "CameraConfig", report: Report, frames_given: int) -> None:
        """Goes on after `frames_given`, which earlier capture processes have handed over."""
        self._path = Path(str(config.path)).absolute()
        self._loops = config.loop
        self._capture = cv2.VideoCapture()
        self.has_ended = False
        self._rewind()
        position = 0
        while position < frames_given and not self.has_ended:
            position += 1
            if self._advance():
                frames_given, position = frames_given % position, 0
            report(Message(News.ALIVE))

    def take(self, asked: float) -> Pixels:
        if self.has_ended:
            raise GrabFailed("The video has ended.")
        is_read, frame = self._capture.retrieve()
        self._advance()  # now, so that the last frame is known to be the last
        if not is_read:
            raise GrabFailed(f"A frame of {self._path} is damaged.")
        return from_opencv(frame)

    def tend(self) -> None:
        pass

    def close(self) -> None:
        self._capture.release()

    def _advance(self) -> bool:
        """Whether the video began again."""
        if self._capture.grab():
            return False
        self.has_ended = not self._loops
        if self._loops:
            self._rewind()
        return self._loops

    def _rewind(self) -> None:
        if self._capture.open(str(self._path), cv2.CAP_FFMPEG):
            sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
            check_size(*(int(self._capture.get(side)) for side in sides))
            if self._capture.grab():
                return
        raise CameraError(f"{self._path} cannot be read as a video. Give a file that FFmpeg can play.")
