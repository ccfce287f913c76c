"""The station's end of a capture process."""

import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import suppress

from rimsight.errors import CameraError
from rimsight.sources.cameras import messages
from rimsight.sources.cameras.messages import Message, News
from rimsight.sources.cameras.settings import CameraConfig

OPENING_SECONDS = 30
SILENT_SECONDS = 4  # a working process reports twice a second, or with each frame of a slow stream
_CLOSING_SECONDS = 1
_STATION_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")


class CaptureProcess:
    """The kernel kills the process when the thread that made this object ends."""

    def __init__(self, config: CameraConfig, frames_given: int) -> None:
        self._link, theirs = socket.socketpair()
        self._allow_silence(OPENING_SECONDS)
        environment = {name: value for name, value in os.environ.items() if name not in _STATION_ONLY}
        arguments = map(str, (theirs.fileno(), os.getpid(), frames_given))
        settings = config.model_dump(exclude={"model", "inspection"})
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "rimsight.sources.cameras.capture", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    # FFmpeg and OpenCV can print a stream's address, with the password in it.
                    stderr=subprocess.DEVNULL if config.kind == "rtsp" else None,
                    env=environment
                    | {"OPENBLAS_NUM_THREADS": "1", "RIMSIGHT_CAMERA": json.dumps(settings, default=str)},
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                self._link.close()
                raise CameraError(f"Its capture process cannot start: {error.strerror}.") from None

    def ask(self, number: int, asked: float, deadline: float) -> None:
        # If this fails, the process is dead or hung, which `receive` reports.
        with suppress(OSError):
            self._link.send(messages.REQUEST.pack(number, asked, deadline), socket.MSG_DONTWAIT)

    def receive(self) -> Message:
        """Raises CameraError when the camera is lost."""
        try:
            message = messages.receive(self._link)
        except BlockingIOError:
            self._process.kill()
            raise CameraError("Its driver hung, and was killed. Check the camera and its cable.") from None
        except (EOFError, OSError):
            raise CameraError("Its capture process ended unexpectedly.") from None
        if message.news == News.LOST:
            raise CameraError(message.text)
        if message.news == News.OPENED:
            self._allow_silence(SILENT_SECONDS)
        return message

    def hang_up(self) -> None:
        """Ends a `receive` in another thread."""
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Gives the driver a moment first: a GigE camera that is not closed stays locked for seconds."""
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSING_SECONDS)
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # not even SIGKILL ends a process stuck in the kernel
            self._process.wait(_CLOSING_SECONDS)
        self._link.close()

    def _allow_silence(self, seconds: int) -> None:
        # Python's own timeout would make the socket non-blocking, and a frame would take many reads.
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))
