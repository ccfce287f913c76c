"""Reads results from a journal, also while its station runs."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rimsight.errors import JournalError
from rimsight.history.index import ANY_LABEL, HOUR, MINUTE
from rimsight.inspection.result import Result, Verdict

_ROWS_PER_READ = 500
_EARLIEST, _LATEST = -(2**40), 2**40
_NEWEST = 2**63 - 1
_FEW_PARTS = 20_000  # up to so many matches, sorting them beats walking the journal


@dataclass(frozen=True)
class Search:
    since: int | None = None  # seconds since 1970, included
    until: int | None = None  # left out
    verdicts: tuple[Verdict, ...] = ()
    label: str = ANY_LABEL
    part_id: str = ""  # in any letter case; a * at its end stands for anything

    @property
    def times(self) -> tuple[int, int]:
        return _EARLIEST if self.since is None else self.since, _LATEST if self.until is None else self.until


@contextmanager
def open_history(journal: Path) -> Iterator["History"]:
    try:
        with closing(sqlite3.connect(f"{journal.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield History(database)
    except sqlite3.Error as error:
        raise JournalError(f"Cannot read {journal}: {error}.") from None


class History:
    """Each read is short, so that the station's log of commits can always be folded in."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def result(self, seq: int) -> Result | None:
        for (stored,) in self._rows("SELECT json FROM results WHERE seq = ?", seq):
            # The station raises an alarm for a damaged row.
            with suppress(ValidationError):
                return Result.model_validate_json(stored)
        return None

    def newest(self, search: Search, count: int, before: int = _NEWEST) -> list[Result]:
        return [r for seq in self._seqs(search, count, 0, before - 1, "DESC") if (r := self.result(seq))]

    def in_order(self, search: Search) -> Iterator[Result]:
        """Oldest first, up to the newest that is there now."""
        first, [(last,)] = 0, self._rows("SELECT last_seq FROM journal")
        while seqs := self._seqs(search, _ROWS_PER_READ, first, last, "ASC"):
            yield from filter(None, map(self.result, seqs))
            first = seqs[-1] + 1

    def period(self) -> tuple[int, int] | None:
        """From the start of the first result's minute to the end of the last one's."""
        edge = f"SELECT {{}}(start) FROM tallies WHERE span = {MINUTE}"
        [(first, last)] = self._rows(f"SELECT ({edge.format('min')}), ({edge.format('max')})")
        return None if first is None else (first, last + MINUTE)

    def labels(self, search: Search) -> Counter[str]:
        """How many parts had each label, among the search's minutes and verdicts."""
        counts: Counter[str] = Counter()
        for label, verdict, count in self._tallied("label, verdict", "label != ''", *search.times):
            if verdict in (search.verdicts or (verdict,)):
                counts[label] += count
        return counts

    def verdicts(self, since: int, until: int, step: int) -> dict[int, Counter[str]]:
        """By the start of each step that has results. A step is whole minutes, and counts from `since`."""
        span = HOUR if step % HOUR == since % HOUR == 0 else MINUTE
        steps: dict[int, Counter[str]] = {}
        for number, verdict, count in self._rows(
            "SELECT (start - ?) / ?, verdict, sum(count) FROM tallies "
            "WHERE span = ? AND start >= ? AND start < ? AND label = '' GROUP BY 1, 2",
            *(since, step, span, since, until),
        ):
            steps.setdefault(since + number * step, Counter())[verdict] = count
        return steps

    def _tallied(self, columns: str, condition: str, since: int, until: int) -> Iterator[Any]:
        """Whole hours from their own rows, and the minutes on either side from theirs."""
        first = min(-(-since // HOUR) * HOUR, until)
        last = max(until // HOUR * HOUR, first)
        for span, start, end in ((MINUTE, since, first), (HOUR, first, last), (MINUTE, last, until)):
            yield from self._rows(
                f"SELECT {columns}, sum(count) FROM tallies "
                f"WHERE span = ? AND start >= ? AND start < ? AND {condition} GROUP BY {columns}",
                *(span, start, end),
            )

    def _seqs(self, search: Search, count: int, first: int, last: int, order: str) -> list[int]:
        since, until = search.times
        verdicts = f"verdict IN ({', '.join('?' * len(search.verdicts))})" if search.verdicts else "true"
        # The clock may have stepped, so a time gives only bounds on seq.
        span = MINUTE if until - since <= 48 * HOUR else HOUR
        [(low, high)] = self._rows(
            "SELECT min(first_seq), max(last_seq) FROM tallies "
            f"WHERE span = ? AND start > ? AND start < ? AND label = ? AND {verdicts}",
            *(span, since - span, until, search.label, *search.verdicts),
        )
        if low is None:
            return []
        matches = f"label = ? AND seq BETWEEN ? AND ? AND time >= ? AND time < ? AND {verdicts}"
        values = (search.label, max(first, low), min(last, high), since, until, *search.verdicts)
        part, part_values = self._part_condition(search.part_id)
        sql = f"SELECT seq FROM listing WHERE {matches} AND {part} ORDER BY seq {order} LIMIT ?"
        return [seq for (seq,) in self._rows(sql, *values, *part_values, count)]

    def _part_condition(self, part_id: str) -> tuple[str, tuple[str, ...]]:
        if part_id in ("", "*"):
            return "true", ()
        start = part_id.removesuffix("*")
        bounds = start, start + "\U0010ffff" * (start != part_id)
        matching = "FROM listing INDEXED BY parts WHERE label = '' AND part_id BETWEEN ? AND ?"
        [(count,)] = self._rows(f"SELECT count(*) FROM (SELECT 1 {matching} LIMIT {_FEW_PARTS})", *bounds)
        if count < _FEW_PARTS:
            return f"seq IN (SELECT seq {matching})", bounds
        return "part_id BETWEEN ? AND ?", bounds

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._database.execute(sql, values).fetchall()
