"""The station's durable state: its results, and the spool of frames that wait for theirs.

They share one database so that each step is one commit. A file is marked as taken in the commit that spools
it, and a frame leaves the spool in the commit that stores its result.
"""

import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Literal

from rimsight.alarms import Alarms
from rimsight.history import index
from rimsight.inspection.result import Result
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.shared_database import SharedDatabase
from rimsight.station.spool import JournalSpool

_PRUNED_ROWS = 200
_PRUNINGS_AT_ONCE = 40
_YIELD_SECONDS = 0.001


class Journal:
    """Safe to share between threads."""

    def __init__(
        self,
        database: sqlite3.Connection,
        config: StationConfig,
        alarms: Alarms,
        on_spooled: Callable[[], None],
    ) -> None:
        self._database = SharedDatabase(database, config.state_dir, alarms)
        self._config, self._alarms, self._lock = config, alarms, self._database.lock
        self.spool = JournalSpool(self._database, on_spooled)
        self._has_unanswered_rows = False  # past last_seq, where the publisher does not look
        self.epoch: str
        self.last_seq: int
        # The publisher moves this on. The next commit saves it, and a stale value only causes repeats.
        self.acknowledged: int
        [(self.epoch, self.last_seq, self.acknowledged)] = self._database.query("SELECT * FROM journal")
        self._saved_acknowledged = self.acknowledged

    def record(self, inspected: Sequence[tuple[Frame, Result]]) -> list[Result]:
        """Numbers the results and stores them. Returns them as stored."""
        with self._lock:
            stored = self._store([r.model_copy(update={"id": frame.id}) for frame, r in inspected], "spool")
            self.last_seq += len(stored)
            self.spool.note_left([frame for frame, _ in inspected])
        return stored

    def note_triggers(self, if_stopped: Sequence[Result]) -> None:
        with self._database.commit("store results") as database:
            database.executemany(
                "INSERT INTO triggers VALUES (?, ?)", [(r.id, r.to_json()) for r in if_stopped]
            )

    def record_parts(self, results: Sequence[Result], answer: Callable[[Result], Result]) -> list[Result]:
        """`answer` hands each stored verdict to whoever asked. What they got in its place is stored too.

        If that fails, record the answers again: they take the place of the first verdicts.
        """
        with self._lock:
            stored = self._store(results, "triggers")
            answered = list(map(answer, stored))
            if answered != stored:
                self._has_unanswered_rows = True
                self._store(answered, "triggers")
            # Only now can the publisher see them.
            self.last_seq += len(stored)
        return answered

    def open_triggers(self) -> list[Result]:
        return [
            Result.model_validate_json(row)
            for (row,) in self._database.query("SELECT json FROM triggers ORDER BY rowid")
        ]

    def _store(self, results: Sequence[Result], waiting_in: Literal["spool", "triggers"]) -> list[Result]:
        station = {"station": self._config.station, "epoch": self.epoch}
        stored = [
            r.model_copy(update={**station, "seq": seq}) for seq, r in enumerate(results, self.last_seq + 1)
        ]
        acknowledged = self.acknowledged
        with self._database.commit("store results") as database:
            database.executemany(
                f"DELETE FROM {waiting_in} WHERE id = ?", [(result.id,) for result in stored]
            )
            if self._has_unanswered_rows:
                index.take_back(database, after=self.last_seq)
            database.executemany("INSERT INTO results VALUES (?, ?)", [(r.seq, r.to_json()) for r in stored])
            index.add(database, after=self.last_seq)
            database.execute(
                "UPDATE journal SET last_seq = ?, acknowledged = ?",
                (self.last_seq + len(stored), acknowledged),
            )
        self._saved_acknowledged, self._has_unanswered_rows = acknowledged, False
        return stored

    def results(self, first: int, last: int, most: int) -> list[tuple[int, bytes]]:
        """The seq and JSON of each result in a range that has not been pruned."""
        return self._database.query(
            "SELECT seq, CAST(json AS BLOB) FROM results WHERE seq BETWEEN ? AND ? ORDER BY seq LIMIT ?",
            first,
            last,
            most,
        )

    def maintain(self) -> None:
        """Saves the acknowledged seq, and prunes delivered results towards the budget.

        A large excess takes several calls, since the caller also has a heartbeat to give.
        """
        with self._lock:
            if self.acknowledged != self._saved_acknowledged and not self._has_unanswered_rows:
                self.record([])
        # With no broker set, there is no acknowledgement to wait for.
        delivered = self._saved_acknowledged if self._config.mqtt else self.last_seq
        for _ in range(_PRUNINGS_AT_ONCE):
            if self._kept_bytes() <= self._config.journal.budget_mb * 1e6:
                self._alarms.clear("journal_over_budget")
                return
            [(oldest,)] = self._database.query("SELECT min(seq) FROM results")
            if oldest is None:
                self._alarms.set(
                    "journal_over_budget",
                    "The list of finished files fills journal.budget_mb, so no delivered result is kept. "
                    "Raise it, or clear the watched folder.",
                )
                return
            if oldest > delivered:
                self._alarms.set(
                    "journal_over_budget",
                    "Results that the broker has not acknowledged exceed journal.budget_mb. All are kept.",
                )
                return
            with self._database.commit("prune results") as database:
                index.prune(database, min(oldest + _PRUNED_ROWS, delivered))
            # Locks are not fair, and a verdict may be waiting for this one.
            time.sleep(_YIELD_SECONDS)

    def _kept_bytes(self) -> int:
        [(used,)] = self._database.query(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        # A spooled picture wastes up to a page, and a full spool must not push results out.
        return int(used) - self.spool.picture_bytes - 4096 * self.spool.frame_count
