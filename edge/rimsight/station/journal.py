"""The station's durable state: spooled frames, results, and the files that they came from.

They share one database so that each step is one commit. A file is marked as taken in the commit that spools
it, and a frame leaves the spool in the commit that stores its result.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Literal

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.history import index
from rimsight.inspection.result import Result
from rimsight.sources.file_records import FileRecord, Stamp
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.journal_file import DamagedJournalError, is_damage

_PRUNED_ROWS = 200
_PRUNINGS_AT_ONCE = 40
_YIELD_SECONDS = 0.001
_NAMES_PER_READ = 200
_SUSPECT_FRAMES = 128  # as many as four workers have in hand
_MOST_RETRIES = 3


class Journal:
    """Safe to share between threads, which take turns on the one connection."""

    def __init__(
        self,
        database: sqlite3.Connection,
        config: StationConfig,
        alarms: Alarms,
        on_spooled: Callable[[], None],
    ) -> None:
        self._database = database
        self._config = config
        self._alarms = alarms
        self._on_spooled = on_spooled
        self._lock = threading.RLock()
        self._failing: set[str] = set()
        self._has_unanswered_rows = False  # past last_seq, where the publisher does not look
        self.epoch: str
        self.last_seq: int
        # The publisher moves this on. The next commit saves it, and a stale value only causes repeats.
        self.acknowledged: int
        [(self.epoch, self.last_seq, self.acknowledged)] = self._query("SELECT * FROM journal")
        self._saved_acknowledged = self.acknowledged
        self.spooled_frames: int
        self._spooled_bytes: int
        [(self.spooled_frames, self._spooled_bytes)] = self._query(
            "SELECT count(*), coalesce(sum(length(picture)), 0) FROM spool"
        )
        # One of the frames that the last run left behind may be what ended it.
        self._last_suspect: int
        [(self._last_suspect,)] = self._query(
            "SELECT coalesce(max(position), 0) FROM (SELECT position FROM spool ORDER BY 1 LIMIT ?)",
            _SUSPECT_FRAMES,
        )

    def has_room(self) -> bool:
        # On a full disk, pictures that can wait in their folder must not take the space that results need.
        return self._spooled_bytes < limits.SPOOL_BYTES and "store results" not in self._failing

    def accept(self, frames: Sequence[Frame], records: Mapping[str, FileRecord | None]) -> None:
        with self._lock:
            with self._commit("spool pictures") as database:
                database.executemany(
                    "INSERT INTO spool (id, source, file, fault, picture) VALUES (?, ?, ?, ?, ?)",
                    [(f.id, f.source, f.file and os.fsencode(f.file), f.fault, f.picture) for f in frames],
                )
                database.executemany(
                    "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
                    [(os.fsencode(name), *r.stamp, r.digest, r.frame_id) for name, r in records.items() if r],
                )
                database.executemany(
                    "DELETE FROM files WHERE name = ?",
                    [(os.fsencode(name),) for name, record in records.items() if not record],
                )
            self._count_spooled(frames, +1)
        self._on_spooled()

    def spooled(self, after: int, most_frames: int, most_bytes: int) -> list[tuple[int, Frame]]:
        """The next frames with their positions, ending with the one that goes over `most_bytes`.

        Those that an earlier run left come alone, each after the last has its result, so that a picture
        which kills the process can be told from its neighbours.
        """
        with self._lock:
            [(oldest,)] = self._query("SELECT min(position) FROM spool")
            if oldest is None or oldest > self._last_suspect:
                return self._frames(after, most_frames, most_bytes)
            if oldest <= after:
                return []
            [(_, frame)] = self._frames(after, 1, most_bytes)
            return [(oldest, self._retry(oldest, frame))]

    def _retry(self, position: int, frame: Frame) -> Frame:
        [(retries,)] = self._query("SELECT count(*) FROM retries WHERE position = ?", position)
        if retries >= _MOST_RETRIES:
            return replace(frame, fault=f"the station stopped {retries} times while inspecting this picture")
        # On a full disk the frame goes on uncounted: only its result can make room.
        with suppress(JournalError), self._commit("store results") as database:
            database.execute("DELETE FROM retries WHERE position != ?", (position,))
            database.execute("INSERT INTO retries VALUES (?)", (position,))
        return frame

    def _frames(self, after: int, most_frames: int, most_bytes: int) -> list[tuple[int, Frame]]:
        with self._lock:
            last = after
            for position, size in self._query(
                "SELECT position, length(picture) FROM spool WHERE position > ? ORDER BY 1 LIMIT ?",
                after,
                most_frames,
            ):
                last, most_bytes = position, most_bytes - size
                if most_bytes < 0:
                    break
            rows = self._query(
                "SELECT * FROM spool WHERE position > ? AND position <= ? ORDER BY 1", after, last
            )
        return [
            (position, Frame(source, picture, fault, file and os.fsdecode(file), frame_id))
            for position, frame_id, source, file, fault, picture in rows
        ]

    def record(self, inspected: Sequence[tuple[Frame, Result]]) -> list[Result]:
        """Numbers the results and stores them. Returns them as stored."""
        with self._lock:
            stored = self._store([r.model_copy(update={"id": frame.id}) for frame, r in inspected], "spool")
            self.last_seq += len(stored)
            self._count_spooled([frame for frame, _ in inspected], -1)
        return stored

    def note_triggers(self, if_stopped: Sequence[Result]) -> None:
        with self._commit("store results") as database:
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
            for (row,) in self._query("SELECT json FROM triggers ORDER BY rowid")
        ]

    def _store(self, results: Sequence[Result], waiting_in: Literal["spool", "triggers"]) -> list[Result]:
        station = {"station": self._config.station, "epoch": self.epoch}
        stored = [
            r.model_copy(update={**station, "seq": seq}) for seq, r in enumerate(results, self.last_seq + 1)
        ]
        acknowledged = self.acknowledged
        with self._commit("store results") as database:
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
        return self._query(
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
            [(oldest,)] = self._query("SELECT min(seq) FROM results")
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
            with self._commit("prune results") as database:
                index.prune(database, min(oldest + _PRUNED_ROWS, delivered))
            # Locks are not fair, and a verdict may be waiting for this one.
            time.sleep(_YIELD_SECONDS)

    def is_spooled(self, frame_id: str) -> bool:
        return bool(self._query("SELECT 1 FROM spool WHERE id = ?", frame_id))

    def file_record(self, name: str) -> FileRecord | None:
        for _, *stamp, digest, frame_id in self._query(
            "SELECT * FROM files WHERE name = ?", os.fsencode(name)
        ):
            return FileRecord(Stamp(*stamp), digest, frame_id)
        return None

    def file_names(self, prefix: str) -> Iterator[str]:
        after = start = os.fsencode(prefix)
        while rows := self._query(
            "SELECT name FROM files WHERE name > ? ORDER BY 1 LIMIT ?", after, _NAMES_PER_READ
        ):
            for (after,) in rows:
                if not after.startswith(start):
                    return
                yield os.fsdecode(after)

    def _kept_bytes(self) -> int:
        [(used,)] = self._query(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        # A spooled picture wastes up to a page, and a full spool must not push results out.
        return int(used) - self._spooled_bytes - 4096 * self.spooled_frames

    def _count_spooled(self, frames: Sequence[Frame], sign: int) -> None:
        self.spooled_frames += sign * len(frames)
        self._spooled_bytes += sign * sum(len(frame.picture) for frame in frames)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._attempt("be read"):
            return self._database.execute(sql, values).fetchall()

    @contextmanager
    def _commit(self, task: str) -> Iterator[sqlite3.Connection]:
        with self._attempt(task), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database

    @contextmanager
    def _attempt(self, task: str) -> Iterator[None]:
        """The alarm lasts until each task that failed has succeeded."""
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                if is_damage(error):
                    raise DamagedJournalError(f"the journal is damaged: {error}") from error
                self._failing.add(task)
                message = f"The journal cannot {task}: {error}. Check the disk of {self._config.state_dir}."
                self._alarms.set("journal_failing", message)
                raise JournalError(message) from error
            if task in self._failing:
                self._failing.remove(task)
                if not self._failing:
                    self._alarms.clear("journal_failing")
