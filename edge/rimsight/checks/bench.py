"""Times a station's steps on this PC: one part at a time for latency, then with every worker busy."""

import math
import shutil
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from rimsight.alarms import Alarms
from rimsight.checks.bench_parts import BenchPart
from rimsight.checks.machine import nearest_existing
from rimsight.errors import CameraError, DataError
from rimsight.inspection.look import combined, look_at
from rimsight.inspection.result import Result
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from rimsight.station.recipes import Recipes
from rimsight.station.workers import worker_count
from rimsight.updates.ownership import as_owner_of

_WARM_UP = 3
_PARTS_PER_WORKER = 8  # that share a commit under load


class Latency(BaseModel):
    p50: float
    p99: float
    worst: float


class Timings(BaseModel):
    parts: int
    errors: dict[str, int]  # by cause
    ms: dict[str, Latency]  # capture if a camera was used, inspection, commit, total
    deadline_ms: float | None
    missed: int | None  # parts that were late, or ended as an error
    top_rate_per_s: float


@dataclass
class _Timed:
    ms: dict[str, float] = field(default_factory=dict)
    error: str | None = None


def latency(judged: Sequence[float], failed: Sequence[float]) -> Latency:
    """A quick error would flatter the figures, and so would leaving out a slow one."""
    typical = median(judged)
    times = sorted([*judged, *(each for each in failed if each > typical)])
    p50, p99, worst = (round(times[math.ceil(len(times) * rank / 100) - 1], 3) for rank in (50, 99, 100))
    return Latency(p50=p50, p99=p99, worst=worst)


@contextmanager
def _scratch_journal(config: StationConfig) -> Iterator[Journal]:
    with ExitStack() as opened:
        with as_owner_of(config.state_dir):
            folder = Path(tempfile.mkdtemp(prefix="scratch-", dir=nearest_existing(config.state_dir)))
            opened.callback(shutil.rmtree, folder)
            database = opened.enter_context(open_database(folder, Alarms()))
        yield Journal(database, config, Alarms(), on_spooled=lambda: None)


def measure(
    config: StationConfig, recipes: Recipes, next_part: Callable[[], BenchPart], count: int, is_live: bool
) -> Timings:
    """With `is_live`, the time that `next_part` takes is the capture."""
    workers = worker_count(config)
    with _scratch_journal(config) as journal, ThreadPoolExecutor(workers) as pool:
        bench = _Bench(config, recipes, journal, pool, _PARTS_PER_WORKER * workers if is_live else count)
        timed = [bench.time_one(next_part, is_live) for _ in range(_WARM_UP + count)][_WARM_UP:]
        errors = Counter(each.error for each in timed if each.error)
        if errors.total() == count:
            cause = errors.most_common(1)[0][0].rstrip(".")
            raise DataError(f"Every part ended as an error, so there is nothing to time: {cause}.")
        rate = bench.top_rate(count, _PARTS_PER_WORKER * workers)
    judged, failed = [each.ms for each in timed if not each.error], [each.ms for each in timed if each.error]
    if is_live:
        rate = min(rate, 1000 * len(judged) / sum(each.ms["capture"] for each in timed))
    deadline = config.triggering.deadline_ms if config.cameras else None
    return Timings(
        parts=count,
        errors=dict(errors),
        ms={
            step: latency([ms[step] for ms in judged], [ms[step] for ms in failed if step in ms])
            for step in judged[0]
        },
        deadline_ms=deadline,
        missed=deadline and len(failed) + sum(ms["total"] > deadline for ms in judged),
        top_rate_per_s=round(rate, 1),
    )


class _Bench:
    def __init__(
        self,
        config: StationConfig,
        recipes: Recipes,
        journal: Journal,
        pool: ThreadPoolExecutor,
        most_kept: int,
    ) -> None:
        self._config, self._recipes, self._journal, self._pool = config, recipes, journal, pool
        self._judged: deque[BenchPart] = deque(maxlen=most_kept)

    def time_one(self, next_part: Callable[[], BenchPart], is_live: bool) -> _Timed:
        timed, started = _Timed(), time.perf_counter()

        def end_of(step: str) -> None:
            timed.ms[step] = (time.perf_counter() - started) * 1000 - sum(timed.ms.values())

        try:
            part = next_part()
        except CameraError as error:
            end_of("capture")
            timed.error = str(error)
        else:
            if is_live:
                end_of("capture")
            result = self._begin(part)()
            end_of("inspection")
            self._commit([(part, result)])
            end_of("commit")
            timed.error = result.error
            if not timed.error:
                self._judged.append(part)
        timed.ms["total"] = sum(timed.ms.values())
        return timed

    def top_rate(self, count: int, group: int) -> float:
        """Of parts that were judged. One group is inspected while the last one is committed."""
        parts, started = islice(cycle(self._judged), count), time.perf_counter()
        in_hand: list[tuple[BenchPart, Callable[[], Result]]] = []
        while (begun := [(part, self._begin(part)) for part in islice(parts, group)]) or in_hand:
            if in_hand:
                self._commit([(part, finish()) for part, finish in in_hand])
            in_hand = begun
        return count / (time.perf_counter() - started)

    def _begin(self, part: BenchPart) -> Callable[[], Result]:
        looks = [
            self._pool.submit(look_at, self._recipes.inspector(part.recipe, camera), picture, "bench", camera)
            for camera, picture in part.pictures.items()
        ]
        return lambda: combined([look.result() for look in looks])

    def _commit(self, judged: Sequence[tuple[BenchPart, Result]]) -> None:
        """As the station does. A file is committed twice: into the spool, and as its result."""
        results = [result for _, result in judged]
        if self._config.cameras:
            self._journal.record_parts(results, lambda result: result)
            return
        frames = [Frame("bench", bytes(part.pictures[""])) for part, _ in judged]
        self._journal.spool.accept(frames, {})
        self._journal.record(list(zip(frames, results, strict=True)))
