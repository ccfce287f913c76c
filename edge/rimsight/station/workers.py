"""Inspects spooled frames on several threads, and hands them back in their order of arrival."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import takewhile
from typing import NamedTuple

from rimsight import limits
from rimsight.inspection.inspector import FAULT, Inspector
from rimsight.inspection.result import ModelIdentity, Result
from rimsight.inspection.runtime import usable_cores
from rimsight.sources.frame import Frame
from rimsight.station.journal import Journal

_log = logging.getLogger("rimsight")
_MOST_DEFAULT_WORKERS = 4
_FRAMES_PER_WORKER = 32
_BYTES_IN_HAND = 64 * limits.MIB
# Under load, a finished result waits this long at most for others to share its commit.
_GROUP_SECONDS = 0.025


def inspect_frame(inspector: Inspector, frame: Frame) -> Result:
    fault = frame.fault
    if fault is None:
        try:
            return inspector.inspect(frame.picture, frame.source)
        except Exception as error:
            # Left in the spool, this frame would stop the station again at every start.
            _log.exception("Inspecting %r failed", frame.source)
            fault = f"{FAULT}: {error!r}"
    return Result(
        verdict="error", error=fault, source=frame.source, model=inspector.model, timing_ms={"total": 0}
    )


class _Job(NamedTuple):
    frame: Frame
    model: ModelIdentity
    result: Future[Result]


class Workers:
    """Each frame takes the model of the moment when it is handed out, so a swap falls between two frames."""

    def __init__(self, inspector: Callable[[], Inspector], journal: Journal, count: int | None) -> None:
        count = count or min(usable_cores(), _MOST_DEFAULT_WORKERS)
        self._inspector = inspector
        self._journal = journal
        self._most_frames = _FRAMES_PER_WORKER * count
        self._pool = ThreadPoolExecutor(count, "inspect")
        self._jobs: deque[_Job] = deque()
        self._position = 0

    @property
    def are_busy(self) -> bool:
        return bool(self._jobs)

    @property
    def waiting_on(self) -> ModelIdentity | None:
        """The model that has the oldest frame in hand, if that has no result yet."""
        return self._jobs[0].model if self._jobs and not self._jobs[0].result.done() else None

    def take_from_spool(self) -> None:
        frames = self._most_frames - len(self._jobs)
        room = _BYTES_IN_HAND - sum(len(job.frame.picture) for job in self._jobs)
        if room > 0 and frames > 0 and self._journal.spooled_frames > len(self._jobs):
            for position, frame in self._journal.spooled(self._position, frames, room):
                inspector = self._inspector()
                self._jobs.append(
                    _Job(frame, inspector.model, self._pool.submit(inspect_frame, inspector, frame))
                )
                self._position = position

    def finished(self) -> list[tuple[Frame, Result]]:
        """The oldest frames that are done. They are offered again until they are released."""
        if self._jobs:
            # Half of a long queue keeps the workers busy during the commit.
            wait([self._jobs[0].result, self._jobs[len(self._jobs) // 2].result], _GROUP_SECONDS)
        done = takewhile(lambda job: job.result.done(), self._jobs)
        return [(job.frame, job.result.result()) for job in done]

    def release(self, count: int) -> None:
        for _ in range(count):
            self._jobs.popleft()

    def stop(self) -> None:
        """Frames without a committed result are still in the spool."""
        self._pool.shutdown(cancel_futures=True)
