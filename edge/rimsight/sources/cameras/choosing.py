"""Picks one of the cameras that are present."""

from collections.abc import Sequence
from typing import TypeVar

from rimsight.errors import CameraError

Found = TypeVar("Found")


def by_serial(found: Sequence[tuple[str, Found]], serial: str | None) -> Found:
    matches = [camera for its_serial, camera in found if serial in (None, its_serial)]
    if len(matches) == 1:
        return matches[0]
    if not found:
        raise CameraError("No camera was found. Check its cable, its power and this user's permissions.")
    serials = ", ".join(sorted(f'"{its_serial}"' for its_serial, _ in found))
    if serial is None:
        raise CameraError(f"There are {len(found)} cameras. Set serial to one of {serials}.")
    if matches:
        raise CameraError(f'{len(matches)} cameras have the serial "{serial}". For USB, set device instead.')
    raise CameraError(f'No camera has the serial "{serial}". Found: {serials}.')
