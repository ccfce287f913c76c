"""The search tables, against a plain filter over the same results."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from rimsight.alarms import Alarms
from rimsight.history import index, search
from rimsight.history.search import Search, open_history
from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight.station.journal_file import FILE_NAME, open_database, stored_format
from tests.support.big_journal import END, write_format_1

VERDICTS = ("pass", "fail", "error", "not_judged")
LABELS = ("dent", "rust", "ölfleck")
PARTS = (None, "A-1", "a-1", "A-10", "a-2", "B_1", "B%", "Z", "ü-1", "007")


def made_up(rng, seq, second):
    labels = rng.choices(LABELS, k=rng.choice([0, 0, 1, 3]))
    return Result(
        seq=seq,
        time=datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%S.999Z"),
        part_id=rng.choice(PARTS),
        verdict=rng.choice(VERDICTS),
        defects=[Defect(label=label, basis="seen", confidence=1, box=(0, 0, 8, 8)) for label in labels],
        model=ModelIdentity(name="m", version=1, sha256="0"),
        timing_ms={},
    )


def second_of(result):
    return int(datetime.fromisoformat(result.time).timestamp())


def matches(result, wanted):
    part, pattern = (result.part_id or "").lower(), wanted.part_id.lower()
    return (
        (wanted.since is None or second_of(result) >= wanted.since)
        and (wanted.until is None or second_of(result) < wanted.until)
        and result.verdict in (wanted.verdicts or VERDICTS)
        and wanted.label in ("", *(defect.label for defect in result.defects))
        and (part.startswith(pattern[:-1]) if pattern.endswith("*") else pattern in ("", part))
    )


def fill(database, rng):
    kept, seq, clock = [], 0, END
    for _ in range(60):
        batch = []
        for number in range(seq + 1, seq + rng.randint(2, 9)):
            clock += rng.choice([0, 1, 7, 40, 61, 900]) + rng.choice([0] * 30 + [-7200, -100, 300_000])
            batch.append(made_up(rng, number, rng.randrange(200) if rng.random() < 0.02 else clock))
        database.executemany("INSERT INTO results VALUES (?, ?)", [(r.seq, r.to_json()) for r in batch])
        index.add(database, after=seq)
        if rng.random() < 0.2:
            index.take_back(database, after=seq)
            continue
        kept, seq = kept + batch, seq + len(batch)
        if rng.random() < 0.15:
            index.prune(database, last := kept[0].seq + rng.randrange(min(9, len(kept))))
            kept = [result for result in kept if result.seq > last]
    database.execute("UPDATE journal SET last_seq = ?", (seq,))
    return kept


@pytest.mark.parametrize("seed", range(6))
def test_searches_and_tallies_agree_with_a_plain_filter(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(search, "_FEW_PARTS", 3 if seed % 2 else 1000)
    monkeypatch.setattr(search, "_ROWS_PER_READ", 17)
    rng = random.Random(seed)
    with open_database(tmp_path, Alarms()) as database, database:
        database.execute("BEGIN")
        kept = fill(database, rng)
        rows = sum(1 + len({defect.label for defect in result.defects}) for result in kept)
        assert database.execute("SELECT count(*) FROM listing").fetchone() == (rows,)
    seconds = [second_of(result) for result in kept]
    with open_history(tmp_path / FILE_NAME) as history:
        assert history.period() == (min(seconds) // 60 * 60, max(seconds) // 60 * 60 + 60)
        for _ in range(80):
            since, until = sorted(rng.choice(seconds) + rng.choice([-1, 0, 1]) for _ in range(2))
            wanted = Search(
                since=rng.choice([None, since]),
                until=rng.choice([None, until]),
                verdicts=tuple(rng.sample(VERDICTS, rng.choice([0, 0, 1, 2]))),
                label=rng.choice(["", "", "", *LABELS, "absent"]),
                part_id=rng.choice(["", "", "*", "a-1", "A-1*", "a*", "b_*", "B%", "z*", "ü*", "007", "7"]),
            )
            found, before = [result for result in kept if matches(result, wanted)], rng.choice(kept).seq
            assert list(history.in_order(wanted)) == found
            assert list(history.in_order(wanted, 5)) == found[-5:]
            assert history.newest(wanted, 7, before) == [r for r in found[::-1] if r.seq < before][:7]

            unit = rng.choice([60, 3600])
            since, until, step = since // unit * unit, until // 60 * 60, unit * rng.choice([1, 5])
            minutes = Search(since, until, wanted.verdicts)
            labels = Counter(x for r in kept if matches(r, minutes) for x in {d.label for d in r.defects})
            assert history.labels(minutes) == labels
            steps = {}
            for result, second in zip(kept, seconds, strict=True):
                if since <= second < until:
                    steps.setdefault(second - (second - since) % step, Counter())[result.verdict] += 1
            assert history.verdicts(since, until, step) == steps


def test_history_migrates_a_stopped_stations_journal(toy, rimsight):
    path = write_format_1(toy.state_dir, 100)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE results SET json = 'decayed' WHERE seq = 40")
    found = rimsight("history", "--verdict", "fail", "--json")
    assert [json.loads(line)["seq"] for line in found.out.splitlines()] == [20, 60, 80, 100]
    [added] = toy.judge("rust")
    assert (added.epoch, added.seq) == ("7f3a09bc", 101)


KILLED_MIGRATION = """
import os, sys
from pathlib import Path
from rimsight.history import index
from rimsight.station.journal_file import searchable_journal

def add(database, after, add=index.add):
    database.execute("PRAGMA cache_size = 5")  # so that part of it has reached the disk
    add(database, after)
    os.kill(os.getpid(), 9)

index.add = add
searchable_journal(Path(sys.argv[1]))
"""


def test_a_killed_migration_is_done_again(tmp_path):
    path = write_format_1(tmp_path, 3000)
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION, tmp_path]).returncode == -signal.SIGKILL
    assert path.with_name(f"{path.name}-wal").stat().st_size > 0
    assert stored_format(path) == 1
    with open_database(tmp_path, alarms := Alarms()), open_history(path) as history:
        assert not alarms.active()
        assert [result.seq for result in history.in_order(Search())] == list(range(1, 3001))
        assert history.labels(Search())["dent"] == 25
