"""What the capture process needs from each kind of camera."""

from collections.abc import Callable
from typing import Protocol

from rimsight.sources.cameras.messages import Message
from rimsight.vision.arrays import Pixels

Report = Callable[[Message], None]


class GrabFailed(Exception):
    """One frame is missing or damaged. Any other exception means that the camera is lost."""


class Driver(Protocol):
    is_streaming: bool  # `tend` waits for frames, so it is called without a pause
    has_ended: bool

    def take(self, asked: float) -> Pixels:
        """A frame exposed after `asked`. The station keeps the deadline, and drops a late frame."""

    def tend(self) -> None:
        """Called between requests. Raises if the camera is lost."""

    def close(self) -> None: ...
