"""The capture process: opens one camera, and answers the station's requests until either is gone."""

import ctypes
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import closing, suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

import cv2

from rimsight.errors import RimsightError
from rimsight.sources.cameras import messages
from rimsight.sources.cameras.driver import Driver, GrabFailed, Report
from rimsight.sources.cameras.messages import Message, News

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig

_HEARTBEAT_SECONDS = 0.5
_PR_SET_PDEATHSIG = 1


def main(descriptor: int, station: int, frames_given: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != station:
        return
    # systemd signals every process of a unit, but the station may still need a frame while it stops.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(1)
    # The station has checked the settings, and importing pydantic would slow each start.
    config = cast("CameraConfig", SimpleNamespace(**json.loads(os.environ["RIMSIGHT_CAMERA"])))
    link = socket.socket(fileno=descriptor)
    last_report = 0.0

    def report(message: Message) -> None:
        nonlocal last_report
        if message.news != News.ALIVE or message.arrived - last_report > _HEARTBEAT_SECONDS / 2:
            messages.send(link, message)
            last_report = message.arrived

    try:
        with closing(_open(config, report, frames_given)) as driver:
            report(Message(News.OPENED))
            _serve(driver, link, report)
    except Exception as error:  # each SDK has exceptions of its own
        with suppress(OSError):
            report(Message(News.LOST, text=_cause(error, config)))
    link.close()


def _open(config: "CameraConfig", report: Report, frames_given: int) -> Driver:
    if config.kind == "video":
        from rimsight.sources.cameras.video import Video

        return Video(config, report, frames_given)
    if config.kind == "usb":
        from rimsight.sources.cameras.usb import open_usb

        return open_usb(config, report)
    if config.kind == "rtsp":
        from rimsight.sources.cameras.rtsp import open_rtsp

        return open_rtsp(config, report)
    from rimsight.sources.cameras.genicam_driver import open_genicam

    return open_genicam(config, report)


def _serve(driver: Driver, link: socket.socket, report: Report) -> None:
    while True:
        if select.select([link], [], [], 0 if driver.is_streaming else _HEARTBEAT_SECONDS)[0]:
            number, asked, deadline = messages.REQUEST.unpack(messages.read(link, messages.REQUEST.size))
            if time.monotonic() < deadline:
                report(_answer(driver, number, asked))
        else:
            driver.tend()
            report(Message(News.ALIVE))


def _answer(driver: Driver, number: int, asked: float) -> Message:
    try:
        pixels = driver.take(asked)
    except GrabFailed as error:
        return Message(News.LAST_FRAME if driver.has_ended else News.FAILED, number, text=str(error))
    return Message(News.LAST_FRAME if driver.has_ended else News.FRAME, number, pixels)


def _cause(error: Exception, config: "CameraConfig") -> str:
    if isinstance(error, RimsightError):
        return str(error)
    detail = "" if config.kind == "rtsp" else f": {' '.join(str(error).split())}"  # might hold the password
    return f"Its driver failed ({type(error).__name__}{detail})."


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
