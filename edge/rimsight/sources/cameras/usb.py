"""Finds and opens a USB camera, through V4L2."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from rimsight.errors import CameraError
from rimsight.sources.cameras.choosing import by_serial
from rimsight.sources.cameras.driver import Report
from rimsight.sources.cameras.stream import Stream

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig

_MANUAL_EXPOSURE = 1
_EXPOSURE_UNIT_US = 100


def open_usb(config: "CameraConfig", report: Report) -> Stream:
    device = Path(config.device) if config.device else find_device(config.serial)
    if not device.exists():
        raise CameraError(f"{device} does not exist. Check the cable, and the setting device.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise CameraError(f"This user may not open {device}. Add the user to the group video.")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # or each retry would log a warning
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise CameraError(f"{device} is not a camera, or another program is using it.")
    configure(capture, config)
    return Stream(capture, config.delay_ms, report)


def find_device(serial: str | None, root: Path = Path("/")) -> Path:
    """By sysfs, since /dev/v4l/by-id has one link for all cameras of a model that share a serial."""
    found = []
    for node in sorted((root / "sys/class/video4linux").glob("video*")):
        usb_device = (node / "device").resolve().parent
        # A camera's further nodes carry metadata, and a board's codecs are not on USB.
        if _read(node / "index") == "0" and (usb_device / "idVendor").exists():
            found.append((_read(usb_device / "serial"), root / "dev" / node.name))
    return by_serial(found, serial)


def configure(capture: cv2.VideoCapture, config: "CameraConfig") -> None:
    """V4L2 takes the nearest value that it has and reports success, so each is read back."""
    wanted: list[tuple[str, int, int]] = []
    if config.pixel_format:
        code = int.from_bytes(config.pixel_format.encode(), "little")
        wanted.append((f"pixel_format = {config.pixel_format}", cv2.CAP_PROP_FOURCC, code))
    if config.width and config.height:
        size = f"the size {config.width} x {config.height}"
        wanted.append((size, cv2.CAP_PROP_FRAME_WIDTH, config.width))
        wanted.append((size, cv2.CAP_PROP_FRAME_HEIGHT, config.height))
    if config.exposure_us is not None:
        steps = max(round(config.exposure_us / _EXPOSURE_UNIT_US), 1)
        wanted.append(("a manual exposure", cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE))
        wanted.append((f"exposure_us = {config.exposure_us:g}", cv2.CAP_PROP_EXPOSURE, steps))
    if config.gain is not None:
        wanted.append((f"gain = {config.gain:g}", cv2.CAP_PROP_GAIN, round(config.gain)))
    for _, control, value in wanted:
        capture.set(control, value)
    for setting, control, value in wanted:
        if capture.get(control) != value:
            raise CameraError(f"It refuses {setting}. `v4l2-ctl --all --list-formats-ext` lists what it has.")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
