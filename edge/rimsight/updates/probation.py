"""Watching a new model's first results."""

import threading
from collections import deque

from rimsight.inspection.inspector import is_fault
from rimsight.inspection.result import Result
from rimsight.updates.report import Rates

_BASELINE_RESULTS = 1000
_MOST_FAULTS = 2


class Probation:
    """Bad parts are no fault of a model, so rejects are only counted, for a rollout to judge."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._recent: deque[bool] = deque(maxlen=_BASELINE_RESULTS)
        self._lock = threading.Lock()
        self.begin(None)

    def begin(self, sha256: str | None) -> None:
        with self._lock:
            self.before, self.since = Rates(results=len(self._recent), rejects=sum(self._recent)), Rates()
            self._faults: list[str] = []
            self._judged = 0
            self._watched = sha256

    def count(self, result: Result) -> None:
        rejected = result.verdict in ("fail", "error")
        with self._lock:
            self._recent.append(rejected)
            if result.model.sha256 == self._watched and not self.is_passed:
                self.since = Rates(results=self.since.results + 1, rejects=self.since.rejects + rejected)
                self._judged += result.verdict != "error"
                if is_fault(result):
                    self._faults = [*self._faults[:_MOST_FAULTS], result.error or ""]

    @property
    def is_passed(self) -> bool:
        return self._judged >= self._length and self.failure is None

    @property
    def failure(self) -> str | None:
        faults = self._faults
        return f"On probation, {faults[0]}." if len(faults) > _MOST_FAULTS else None
