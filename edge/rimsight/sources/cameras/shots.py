"""Frames that a trigger line brought, waiting for the station."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from rimsight import limits
from rimsight.vision.arrays import Pixels

_OVERFLOW = "The frame was dropped: frames arrive faster than they are inspected."


@dataclass(frozen=True)
class Shot:
    """Has either pixels or a fault."""

    pixels: Pixels | None
    fault: str | None
    arrived: float  # on time.monotonic()


class WaitingShots:
    """In order, and in bounded memory: a frame that does not fit leaves a fault in its place."""

    def __init__(self) -> None:
        self._runs: deque[tuple[Shot, int]] = deque()  # each with how often it repeats
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, shot: Shot, count: int = 1) -> None:
        if self._bytes and _size(shot) and self._bytes + _size(shot) > limits.WAITING_SHOT_BYTES:
            shot = Shot(None, _OVERFLOW, shot.arrived)
        self._bytes += _size(shot)
        if len(self._runs) >= limits.WAITING_SHOTS and shot.fault and self._runs[-1][0].fault:
            shot, earlier = self._runs.pop()
            count += earlier
        self._runs.append((shot, count))

    def take(self) -> Shot:
        shot, count = self._runs.popleft()
        if count > 1:
            self._runs.appendleft((shot, count - 1))
        self._bytes -= _size(shot)
        return shot


class Repeats:
    """A sensor's noise makes every frame differ, so an exact repeat means that the camera is frozen."""

    def __init__(self) -> None:
        self._handed_out: Pixels | None = None
        self._probed: Pixels | None = None

    def is_new(self, pixels: Pixels, *, is_probe: bool) -> bool:
        """Remembers the frame, if so."""
        if any(seen is not None and _equal(pixels, seen) for seen in (self._handed_out, self._probed)):
            return False
        if is_probe:
            self._probed = pixels
        else:
            self._handed_out, self._probed = pixels.copy(), None  # its receiver may draw on it
        return True


def _size(shot: Shot) -> int:
    return 0 if shot.pixels is None else shot.pixels.nbytes


def _equal(one: Pixels, other: Pixels) -> bool:
    return np.array_equal(one[::64], other[::64]) and np.array_equal(one, other)
