"""Inspects spooled frames on several threads, and hands them back in their order of arrival."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.look import Look, error_result, look_at
from rimsight.inspection.result import ModelIdentity, printable
from rimsight.inspection.runtime import usable_cores
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.recipes import Recipes
from rimsight.station.spool import JournalSpool

_MOST_DEFAULT_WORKERS = 4
_FRAMES_PER_WORKER = 32
_BYTES_IN_HAND = 64 * limits.MIB
# Under load, a finished result waits this long at most for others to share its commit.
_GROUP_SECONDS = 0.025


def worker_count(config: StationConfig) -> int:
    return config.workers or min(usable_cores(), _MOST_DEFAULT_WORKERS)


def inspect_frame(inspector: Inspector, frame: Frame, **names: str | None) -> Look:
    if frame.fault is None:
        look = look_at(inspector, frame.picture, frame.source)
    else:
        look = Look(error_result(inspector.model, frame.source, frame.fault), frame.picture)
    return replace(look, result=look.result.model_copy(update=names))


@dataclass(frozen=True, eq=False)
class Busy:
    """One inspection that has not ended."""

    model: ModelIdentity


class _Job(NamedTuple):
    frame: Frame
    busy: Busy
    result: Future[Look]


class Workers:
    """Each frame takes the model of the moment when it is handed out, so a swap falls between two frames."""

    def __init__(self, config: StationConfig, recipes: Recipes, spool: JournalSpool) -> None:
        count = worker_count(config)
        self._folder = config.folder
        self._recipes = recipes
        self._spool = spool
        self._most_frames = _FRAMES_PER_WORKER * count
        self._pool = ThreadPoolExecutor(count, "inspect")
        self._jobs: deque[_Job] = deque()
        self._position = 0

    @property
    def are_busy(self) -> bool:
        return bool(self._jobs)

    @property
    def waiting_on(self) -> Busy | None:
        """The oldest frame in hand, if that has no result yet."""
        return self._jobs[0].busy if self._jobs and not self._jobs[0].result.done() else None

    def take_from_spool(self) -> None:
        frames = self._most_frames - len(self._jobs)
        room = _BYTES_IN_HAND - sum(len(job.frame.picture) for job in self._jobs)
        if room > 0 and frames > 0 and self._spool.frame_count > len(self._jobs):
            for position, frame in self._spool.spooled(self._position, frames, room):
                self._jobs.append(self._hand_out(frame))
                self._position = position

    def _hand_out(self, frame: Frame) -> _Job:
        part_id = recipe = None
        inspector, checked = self._recipes.running, frame
        try:
            if self._folder:
                part_id, wanted = self._folder.names_in(printable(frame.file or ""))
                recipe = self._recipes.named(wanted)
                inspector = self._recipes.inspector(recipe)
        except ConfigError as error:
            checked = replace(frame, fault=frame.fault or str(error))
        look = self._pool.submit(inspect_frame, inspector, checked, part_id=part_id, recipe=recipe)
        return _Job(frame, Busy(inspector.model), look)

    def finished(self) -> list[tuple[Frame, Look]]:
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
