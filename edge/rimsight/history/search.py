"""Reads results from a journal, also while its station runs."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from rimsight.errors import JournalError
from rimsight.history.index import ANY_LABEL, HOUR, MINUTE
from rimsight.inspection.result import Result, Verdict

_ROWS_PER_READ = 500
_EARLIEST, _LATEST = -(2**40), 2**40
_NEWEST = 2**63 - 1
_FEW_PARTS = 20_000  # up to so many matches, sorting them beats walking the journal

_Finder = Callable[[int, int, int, str], list[int]]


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


def read_only(path: Path) -> sqlite3.Connection:
    """SQLite gives the files that it makes beside a database to that one's owner, also when root reads."""
    # A download is written by one thread after another.
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)


@contextmanager
def open_history(journal: Path) -> Iterator["History"]:
    try:
        with closing(read_only(journal)) as database:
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
        seqs = self._finder(search)(count, 0, before - 1, "DESC")
        return list(filter(None, map(self.result, seqs)))

    def in_order(self, search: Search, most: int | None = None) -> Iterator[Result]:
        """Oldest first, up to the newest that is there now. With `most`, only so many of the newest."""
        first, [(last,)] = 0, self._rows("SELECT last_seq FROM journal")
        find = self._finder(search)
        if most is not None:
            first = min(find(most, 0, last, "DESC"), default=last + 1)
        while seqs := find(_ROWS_PER_READ, first, last, "ASC"):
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
        for label, verdict, count in self._tallied(
            "label, verdict", "sum(count)", "label != ''", *search.times
        ):
            if verdict in (search.verdicts or (verdict,)):
                counts[label] += count
        return counts

    def verdicts(self, since: int, until: int, step: int) -> dict[int, Counter[str]]:
        """By the start of each step that has results. A step is whole minutes, and counts from `since`."""
        span = HOUR if step % HOUR == since % HOUR == until % HOUR == 0 else MINUTE
        steps: dict[int, Counter[str]] = {}
        for number, verdict, count in self._rows(
            "SELECT (start - ?) / ?, verdict, sum(count) FROM tallies "
            "WHERE span = ? AND start >= ? AND start < ? AND label = '' GROUP BY 1, 2",
            *(since, step, span, since, until),
        ):
            steps.setdefault(since + number * step, Counter())[verdict] = count
        return steps

    def _tallied(
        self, columns: str, totals: str, condition: str, since: int, until: int, *values: object
    ) -> Iterator[Any]:
        """The first and the last hour by the minute, and those between by the hour."""
        first = min(since // HOUR * HOUR + HOUR, until)
        last = max((until - 1) // HOUR * HOUR, first)
        for span, start, end in ((MINUTE, since, first), (HOUR, first, last), (MINUTE, last, until)):
            yield from self._rows(
                f"SELECT {columns}, {totals} FROM tallies "
                f"WHERE span = ? AND start >= ? AND start < ? AND {condition} GROUP BY {columns}",
                *(span, start, end, *values),
            )

    def _finder(self, search: Search) -> _Finder:
        """Gives up to `count` seqs of matches from `first` to `last`, in the order ASC or DESC."""
        parts = _part_bounds(search.part_id)
        by_part = "listing AS part INDEXED BY parts WHERE part.label = '' AND part.part_id BETWEEN ? AND ?"
        if parts and not self._rows(f"SELECT 1 FROM {by_part} LIMIT 1 OFFSET {_FEW_PARTS}", *parts):
            verdicts = search.verdicts or get_args(Verdict)
            sql = (
                f"SELECT seq FROM {by_part} AND verdict IN ({', '.join('?' * len(verdicts))}) AND EXISTS ("
                "SELECT 1 FROM listing WHERE label = ? AND verdict = part.verdict AND seq = part.seq "
                "AND time >= ? AND time < ?) AND seq BETWEEN ? AND ?"
            )
            walks = [((*parts, *verdicts, search.label, *search.times), (0, _NEWEST))]
        else:
            sql = (
                f"SELECT seq FROM listing WHERE {'+part_id BETWEEN ? AND ? AND ' * bool(parts)}"
                "label = ? AND verdict = ? AND time >= ? AND time < ? AND seq BETWEEN ? AND ?"
            )
            walks = [
                ((*parts, search.label, verdict, *search.times), run)
                for verdict, run in self._runs(search, parts).items()
            ]

        def find(count: int, first: int, last: int, order: str) -> list[int]:
            ordered = f"{sql} ORDER BY seq {order} LIMIT ?"
            found = [
                seq
                for values, (low, high) in walks
                for (seq,) in self._rows(ordered, *values, max(first, low), min(last, high), count)
            ]
            return sorted(found, reverse=order == "DESC")[:count]

        return find

    def _runs(self, search: Search, parts: tuple[str, ...]) -> dict[str, tuple[int, int]]:
        """For each verdict, the seqs that matches lie between. If the clock has stepped, others do too."""
        wanted = search.verdicts or get_args(Verdict)
        if search.since is None and search.until is None and not parts:
            return dict.fromkeys(wanted, (0, _NEWEST))
        since, until = search.times
        since -= since % MINUTE
        condition = "label = ?" + " AND highest_part >= ? AND lowest_part <= ?" * bool(parts)
        if parts:
            [(first, last)] = self._rows(
                f"SELECT min(start), max(start) FROM tallies WHERE span = {HOUR} AND {condition}",
                *(search.label, *parts),
            )
            if first is None:
                return {}
            since, until = max(since, first), min(until, last + HOUR)
        runs: dict[str, tuple[int, int]] = {}
        for verdict, low, high in self._tallied(
            "verdict", "min(first_seq), max(last_seq)", condition, since, until, search.label, *parts
        ):
            if verdict in wanted:
                lowest, highest = runs.get(verdict, (low, high))
                runs[verdict] = min(low, lowest), max(high, highest)
        return runs

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._database.execute(sql, values).fetchall()


def _part_bounds(part_id: str) -> tuple[str, ...]:
    """The lowest and the highest id that match. Empty if any does."""
    start = part_id.removesuffix("*")
    return (start, start + "\U0010ffff" * (start != part_id)) if start else ()
