"""A real RTSP server on loopback, MediaMTX, with a live picture that shows when it was made."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from tests.support.waiting import wait_until

PROGRAM = shutil.which("mediamtx") or shutil.which("mediamtx", path=f"{sys.prefix}/mediamtx/bin")
USERNAME, PASSWORD = "viewer", "s3cret@#&+word"
_BITS = 48
_FRAME_RATE = 25


def clock_picture(seconds: float) -> np.ndarray:
    """Milliseconds in binary, as blocks that survive compression."""
    bits = (int(seconds * 1000) >> np.arange(_BITS)) & 1
    return np.kron(bits.reshape(6, 8, 1) * 255, np.ones((16, 16, 3))).astype(np.uint8)


def time_shown(pixels: np.ndarray) -> float:
    return int((pixels[8::16, 8::16, 1].ravel() > 128) @ (1 << np.arange(_BITS))) / 1000


def _free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RtspServer:
    """The picture shows time.monotonic(), or `stuck_at` while that is set."""

    def __init__(self, folder: Path):
        self.stuck_at = None
        self._folder = folder
        self._port, self._feed_port = _free_port(socket.SOCK_STREAM), _free_port(socket.SOCK_DGRAM)
        self._process = None
        self._is_done = threading.Event()
        self._feeder = threading.Thread(target=self._feed)
        (folder / "password").write_text(PASSWORD + "\n")
        self.source = {
            "kind": "rtsp",
            "url": f"rtsp://127.0.0.1:{self._port}/line",
            "username": USERNAME,
            "password_file": str(folder / "password"),
        }

    def start(self):
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": USERNAME, "pass": PASSWORD, "permissions": [{"action": "read"}]}],
            "paths": {"line": {"source": f"udp+mpegts://127.0.0.1:{self._feed_port}"}},
        }
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))
        log = self._folder / "mediamtx.log"
        with log.open("w") as output:
            self._process = subprocess.Popen([PROGRAM], cwd=self._folder, stdout=output, stderr=output)
        wait_until(lambda: "1 track" in log.read_text(), 60, log.read_text)

    def go_silent(self):
        """Its connections stay open."""
        self._process.send_signal(signal.SIGSTOP)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self._feeder.start()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._is_done.set()
        self._feeder.join()
        self.kill()

    def _feed(self):
        # OpenCV picks the container by how the address ends.
        address = f"udp://127.0.0.1:{self._feed_port}?localaddr=127.0.0.1&pkt_size=1316&name=.ts"
        writer = cv2.VideoWriter(
            address, cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*"mp4v"), _FRAME_RATE, (128, 96)
        )
        due = time.monotonic()
        while not self._is_done.wait((due := due + 1 / _FRAME_RATE) - time.monotonic()):
            writer.write(clock_picture(self.stuck_at or time.monotonic()))
        writer.release()
