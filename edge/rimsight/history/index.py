"""The journal's tables for finding and counting results. They change in the commit that changes `results`.

`listing` has a row for each label of a result, and one with the empty label for the result itself, so any
search reads one run of rows a verdict. `tallies` counts the same rows by the minute and by the hour,
and keeps bounds on their seqs and part ids, which tell a search where to look.
"""

import sqlite3

MINUTE, HOUR = 60, 3600
ANY_LABEL = ""

SCHEMA = """
CREATE TABLE listing (
    label TEXT, seq INTEGER, time INTEGER NOT NULL, verdict TEXT, part_id TEXT COLLATE NOCASE,
    PRIMARY KEY (label, verdict, seq)
) WITHOUT ROWID;
CREATE INDEX parts ON listing (part_id) WHERE label = '' AND part_id IS NOT NULL;
CREATE TABLE tallies (
    span INTEGER, start INTEGER, label TEXT, verdict TEXT,
    count INTEGER NOT NULL, first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL,
    lowest_part TEXT COLLATE NOCASE NOT NULL, highest_part TEXT COLLATE NOCASE NOT NULL,
    PRIMARY KEY (span, start, label, verdict)
) WITHOUT ROWID;
"""

_RANGE = "seq > :after AND seq <= :last AND json_valid(json)"
# The empty defect gives the row of the result itself. OFFSET keeps SQLite from parsing it for each label.
_ROWS = f"""
SELECT DISTINCT coalesce(json_extract(defect.value, '$.label'), '') AS label, seq, time, verdict, part_id
FROM (
    SELECT seq, json_extract(json, '$.verdict') AS verdict, json_extract(json, '$.part_id') AS part_id,
        CAST(strftime('%s', substr(json_extract(json, '$.time'), 1, 19)) AS INTEGER) AS time,
        json_insert(json_extract(json, '$.defects'), '$[#]', json('{{}}')) AS defects
    FROM results WHERE {_RANGE} LIMIT -1 OFFSET 0
), json_each(defects) AS defect
WHERE time IS NOT NULL AND verdict IS NOT NULL
"""
_TALLY = f"""
INSERT INTO tallies
SELECT span, time / span * span, label, verdict, :sign * count(*), min(seq), max(seq),
    coalesce(min(part_id COLLATE NOCASE), char(0x10ffff)), coalesce(max(part_id COLLATE NOCASE), '')
FROM ({_ROWS}), (SELECT {MINUTE} AS span UNION ALL SELECT {HOUR}) WHERE true GROUP BY 1, 2, 3, 4
ON CONFLICT (span, start, label, verdict) DO UPDATE SET
    count = count + excluded.count, last_seq = max(last_seq, excluded.last_seq),
    lowest_part = min(lowest_part, excluded.lowest_part),
    highest_part = max(highest_part, excluded.highest_part)
RETURNING span, start, label, verdict, count
"""
_NEWEST = 2**63 - 1


def add(database: sqlite3.Connection, after: int) -> None:
    """For the results that were just stored."""
    seqs = {"after": after, "last": _NEWEST}
    database.execute(f"INSERT INTO listing {_ROWS}", seqs)
    database.execute(_TALLY, {**seqs, "sign": 1}).fetchall()


def prune(database: sqlite3.Connection, last: int) -> None:
    """Removes the results up to `last`."""
    _remove(database, {"after": 0, "last": last})


def take_back(database: sqlite3.Connection, after: int) -> None:
    _remove(database, {"after": after, "last": _NEWEST})


def _remove(database: sqlite3.Connection, seqs: dict[str, int]) -> None:
    emptied = [key for *key, count in database.execute(_TALLY, {**seqs, "sign": -1}).fetchall() if count <= 0]
    database.executemany("DELETE FROM tallies WHERE (span, start, label, verdict) = (?, ?, ?, ?)", emptied)
    rows = database.execute(f"SELECT label, verdict, seq FROM ({_ROWS})", seqs).fetchall()
    database.executemany("DELETE FROM listing WHERE (label, verdict, seq) = (?, ?, ?)", rows)
    database.execute("DELETE FROM results WHERE seq > :after AND seq <= :last", seqs)
