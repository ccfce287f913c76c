"""A journal of very many results, made by SQL.

`python -m tests.support.big_journal STATE_DIR [SECONDS]` builds one of a million, and times each search.
"""

import sqlite3
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.history.search import Search, open_history
from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight.station.journal_file import FILE_NAME, open_database, searchable_journal

END = 1_798_761_600  # 2027-01-01
YEAR = 365 * 86_400
LABELS = ("scratch", "dent", "oil_pollution", "pinhole", "sagging", "unknown")

# As the last release with that format wrote it.
FORMAT_1 = """
PRAGMA journal_mode = WAL;
CREATE TABLE journal (epoch TEXT NOT NULL, last_seq INTEGER NOT NULL, acknowledged INTEGER NOT NULL);
CREATE TABLE results (seq INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE spool (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, source TEXT NOT NULL, file BLOB, fault TEXT, picture BLOB NOT NULL
);
CREATE TABLE retries (position INTEGER NOT NULL);
CREATE TABLE files (
    name BLOB PRIMARY KEY,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL,
    digest BLOB, frame_id TEXT NOT NULL
) WITHOUT ROWID;
PRAGMA user_version = 1;
"""


def _template(verdict, labels=(), **fields):
    place = {"box": (412, 96, 58, 131), "outline": ((412, 96), (470, 99), (466, 227), (415, 220))}
    defects = [
        Defect(label=x, basis="seen", confidence=0.91, area_px=5120, score=1.8, **place) for x in labels
    ]
    model = ModelIdentity(name="hub", version=7, sha256="5e" * 32)
    names = {"id": "%s", "station": "line1", "epoch": "7f3a09bc", "part_id": "%s", "time": "%s", "seq": -1}
    result = Result(
        verdict=verdict,
        defects=defects,
        source="top",
        model=model,
        timing_ms={"total": 5.9},
        **names,
        **fields,
    )
    return result.to_json().replace('"seq":-1', '"seq":%d')


def write_format_1(state_dir: Path, count: int, seconds: int = YEAR) -> Path:
    """One part in 20 fails, and one in 100,003 is an error. Part ids start with A-, and later with B-."""
    state_dir.mkdir(parents=True, exist_ok=True)
    kinds = [_template("pass", score=0.31), _template("error", error="Camera top: No frame came.")]
    kinds += [_template("fail", (label, *LABELS[:1] * (n % 2)), score=1.8) for n, label in enumerate(LABELS)]
    with closing(sqlite3.connect(state_dir / FILE_NAME)) as database, database:
        database.executescript(FORMAT_1 + "PRAGMA synchronous = OFF; CREATE TEMP TABLE kinds (template);")
        database.executemany("INSERT INTO kinds VALUES (?)", [(kind,) for kind in kinds])
        database.execute("INSERT INTO journal VALUES ('7f3a09bc', ?, ?)", (count, count))
        database.execute(
            f"""
            WITH RECURSIVE parts(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM parts WHERE n < :count)
            INSERT INTO results SELECT n, printf(
                template, lower(hex(randomblob(16))), n, printf('%s-%07d', iif(2 * n > :count, 'B', 'A'), n),
                strftime('%Y-%m-%dT%H:%M:%S.123Z',
                    {END} - :seconds + (n - 1) * :seconds / :count, 'unixepoch')
            ) FROM parts CROSS JOIN kinds
            ON kinds.rowid = iif(n % 100003 = 1, 2, iif(n % 20 = 0, 3 + n / 20 % {len(LABELS)}, 1))
            """,
            {"count": count, "seconds": seconds},
        )
    return state_dir / FILE_NAME


def write_journal(state_dir: Path, count: int, seconds: int = YEAR) -> Path:
    write_format_1(state_dir, count, seconds)
    return searchable_journal(state_dir)


def _timed(name, work):
    started, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - started, time.process_time() - cpu
    print(f"{wall * 1e3:9.1f} ms {cpu * 1e3:9.1f} CPU  {name}")


def time_searches(path: Path, seconds: int) -> None:
    start, middle = END - seconds, END - seconds // 2 + 7
    times = [{}, {"since": middle}, {"until": middle}, {"since": start + 7, "until": END - 7}]
    others = [
        {},
        {"verdicts": ("error",)},
        {"verdicts": ("not_judged",)},
        {"label": "dent"},
        {"label": "none"},
    ]
    others += [{"label": "dent", "verdicts": ("pass",)}]
    others += [{"part_id": part} for part in ("a-0000777", "A-001*", "A-01*", "A*", "B*", "none")]
    others += [{"part_id": "A*", "label": "dent"}]
    with open_history(path) as history:
        for search in (Search(**when, **what) for when in times for what in others):
            _timed(search, partial(history.newest, search, 50))
        _timed("labels", partial(history.labels, Search()))
        _timed("verdicts", partial(history.verdicts, start, END, max(seconds // 365 // 60, 1) * 60))
        _timed("period", history.period)


if __name__ == "__main__":
    folder, span = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else YEAR

    def start_station():
        with open_database(folder, Alarms()):
            pass

    if not (folder / FILE_NAME).exists():
        _timed("building", partial(write_format_1, folder, 1_000_000, span))
        _timed("migration", partial(searchable_journal, folder))
        _timed("opening, as at a station's start", start_station)
    time_searches(folder / FILE_NAME, span)
