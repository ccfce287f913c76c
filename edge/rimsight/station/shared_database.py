"""The journal's one connection, on which threads take turns. A failure raises an alarm and a JournalError."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.station.journal_file import DamagedJournalError, is_damage

Task = Literal["be read", "spool pictures", "store results", "prune results"]


class SharedDatabase:
    def __init__(self, connection: sqlite3.Connection, state_dir: Path, alarms: Alarms) -> None:
        self.lock = threading.RLock()
        self._connection, self._state_dir, self._alarms = connection, state_dir, alarms
        self._failing: set[Task] = set()

    def fails_to(self, task: Task) -> bool:
        return task in self._failing

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._attempt("be read"):
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def commit(self, task: Task) -> Iterator[sqlite3.Connection]:
        with self._attempt(task), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    @contextmanager
    def _attempt(self, task: Task) -> Iterator[None]:
        """The alarm lasts until each task that failed has succeeded."""
        with self.lock:
            try:
                yield
            except sqlite3.Error as error:
                if is_damage(error):
                    raise DamagedJournalError(f"the journal is damaged: {error}") from error
                self._failing.add(task)
                message = f"The journal cannot {task}: {error}. Check the disk of {self._state_dir}."
                self._alarms.set("journal_failing", message)
                raise JournalError(message) from error
            if task in self._failing:
                self._failing.remove(task)
                if not self._failing:
                    self._alarms.clear("journal_failing")
