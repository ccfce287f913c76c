"""Opens an RTSP stream."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

import cv2

from rimsight.errors import CameraError
from rimsight.settings_file import read_password
from rimsight.sources.cameras.driver import Report
from rimsight.sources.cameras.stream import Stream

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig

_OPTIONS = (
    *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 15_000),
    *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, 3000),
    *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoding thread holds back a frame
)
_STDERR = 2
_KEY_FRAME_SECONDS = 15  # a stream with no key frames renews its picture bit by bit, in less than this
_CAUSES = {
    b"failed: 401": "refuses the login. Check username and password_file",
    b"failed: 404": "has no such stream. Check the path in url",
    b"Connection refused": "refuses the connection. Check the port in url, and that RTSP is switched on",
}


def open_rtsp(config: "CameraConfig", report: Report) -> Stream:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp|allowed_media_types;video"
    capture, complaints = _open_quietly(_with_login(config))
    if not capture.isOpened():
        unknown = "sends no video. Check url, the camera and the network"
        cause = next((cause for sign, cause in _CAUSES.items() if sign in complaints), unknown)
        # Only the host: some cameras take a token in the path.
        raise CameraError(f"{urlsplit(str(config.url)).netloc} {cause}.")
    _skip_to_key_frame(capture)
    return Stream(capture, config.delay_ms, report)


def _skip_to_key_frame(capture: cv2.VideoCapture) -> None:
    """The frames before it are changes to a picture that never came, and decode to grey."""
    give_up = time.monotonic() + _KEY_FRAME_SECONDS
    while time.monotonic() < give_up:
        if not capture.grab():
            raise CameraError("Its stream stopped before a key frame. Set one at least every two seconds.")
        if capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I"):
            return


def _with_login(config: "CameraConfig") -> str:
    parts = urlsplit(str(config.url))
    if not config.username:
        return parts.geturl()
    password = read_password(Path(config.password_file)) if config.password_file else ""
    login = f"{quote(config.username, safe='')}:{quote(password, safe='')}"
    return parts._replace(netloc=f"{login}@{parts.netloc}").geturl()


def _open_quietly(url: str) -> tuple[cv2.VideoCapture, bytes]:
    """Only FFmpeg's printing says why an open failed. It may hold the password, so it stays in memory."""
    original = os.dup(_STDERR)
    with os.fdopen(os.memfd_create("ffmpeg"), "rb") as printed:
        os.dup2(printed.fileno(), _STDERR)
        try:
            capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, _OPTIONS)
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
        printed.seek(0)
        return capture, printed.read()
