"""The payloads of the status and health topics, and the figures behind them."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from rimsight.inspection.result import ModelIdentity, Result

_STOPS_INSPECTION = ("journal_failing", "folder_missing", "inspection_hangs", "plc_address", "camera_")
_RECENT_RESULTS = 1000
_SAMPLES = 64


def is_ready(alarms: dict[str, str]) -> bool:
    return not any(code.startswith(_STOPS_INSPECTION) for code in alarms)


class Status(BaseModel):
    state: Literal["online", "offline"]
    ready: bool
    station: str
    epoch: str
    model: ModelIdentity
    provider: str
    precision: str
    alarms: dict[str, str]

    def offline(self) -> "Status":
        return self.model_copy(update={"state": "offline", "ready": False, "alarms": {}})


class Health(BaseModel):
    ready: bool
    uptime_s: float
    results_per_s: float
    verdicts: dict[str, int]
    inspection_ms: dict[str, float]
    seq: int
    backlog: int
    waiting: int
    lost_files: int
    lost_results: int = 0  # a fleet may have stations on 0.2.0, which do not send it
    alarms: dict[str, str]


class Tally:
    """One thread counts, one samples, and any may read."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._samples = deque([(self._started, 0)], maxlen=_SAMPLES)
        self._verdicts = Counter({"pass": 0, "fail": 0, "error": 0, "not_judged": 0})
        self._labels: Counter[str] = Counter()
        self._milliseconds: deque[float] = deque(maxlen=_RECENT_RESULTS)

    def count(self, results: Sequence[Result]) -> None:
        for result in results:
            self._verdicts[result.verdict] += 1
            self._labels.update({defect.label for defect in result.defects})
            if result.verdict != "error":
                self._milliseconds.append(result.timing_ms["total"])

    def sample(self) -> None:
        self._samples.append((time.monotonic(), self._verdicts.total()))

    def uptime(self) -> float:
        return round(time.monotonic() - self._started, 1)

    def verdicts(self) -> dict[str, int]:
        return dict(self._verdicts)

    def labels(self) -> dict[str, int]:
        return dict(self._labels)

    def rate(self, seconds: float) -> float:
        """Results a second, over about the last `seconds`."""
        now, samples = time.monotonic(), self._samples.copy()
        then, before = next(
            (sample for sample in reversed(samples) if sample[0] <= now - seconds), samples[0]
        )
        return round((self._verdicts.total() - before) / max(now - then, 1), 2)

    def percentiles(self) -> dict[str, float]:
        recent = sorted(self._milliseconds.copy())
        return {f"p{rank}": recent[len(recent) * rank // 100] for rank in (50, 99) if recent}
