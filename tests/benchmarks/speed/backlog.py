"""A journal of up to a million results: starting on it, delivering it, searching it and saving it."""

import sqlite3
import time
from contextlib import closing

from tests.benchmarks.speed.inspecting import seconds_to_first_result
from tests.benchmarks.speed.interfaces import transposed
from tests.benchmarks.station import peak_megabytes, running_line
from tests.benchmarks.timing import seconds_to_run
from tests.support.big_journal import write_journal


def _delivery(station, count):
    """Until the broker has acknowledged them all. A subscriber in Python would be the slower end."""
    with closing(sqlite3.connect(station.journal)) as database, database:
        database.execute("UPDATE journal SET acknowledged = 0")
    station.restart()
    started = time.perf_counter()
    while station.query("SELECT acknowledged FROM journal")[0][0] < count:
        assert station.process.poll() is None, station.log()
        time.sleep(0.1)
    return {"Deliver all, s": time.perf_counter() - started, "Peak meanwhile, MB": peak_megabytes(station)}


def _costs(folder, model, picture, count):
    with running_line(folder, model) as (station, broker, listener):
        station.stop()
        for file in station.journal.parent.glob("journal.*"):
            file.unlink()
        write_journal(station.journal.parent, count)
        first = seconds_to_first_result(station, listener, picture)
        listener.unsubscribe()
        config, backup = ("--config", station.folder / "station.toml"), folder / "backup.zip"
        found = {"Start to first result, s": first, **_delivery(station, count)}
        station.stop()
        broker.stop()
        return found | {
            "history --label, s": seconds_to_run("history", *config, "--label", "dent"),
            "history --part-id, s": seconds_to_run("history", *config, "--part-id", "A-0000777"),
            "history --csv, s": seconds_to_run("history", *config, "--csv", folder / "all.csv"),
            "backup, s": seconds_to_run("backup", *config, "--out", backup),
            "restore, s": seconds_to_run("restore", backup, *config),
        }


def backlog(material, scratch, report):
    model, picture = material.crop_model(), material.test_pictures("crops")[0]
    rows = transposed({n: _costs(scratch / str(n), model, picture, n) for n in (100_000, 1_000_000)})
    report.table("Synthetic results in the journal", rows)
    report.linear("By results", rows)
    report.at_most("First result beside a million, seconds", rows["Start to first result, s"][1_000_000], 3)
