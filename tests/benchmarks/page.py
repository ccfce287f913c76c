"""The page's views with a million results in the journal, and what five open pages cost inspection.

python -m tests.benchmarks.page MODEL PICTURES [SECONDS_THAT_THE_MILLION_SPANS]

The station has one core to itself and Chromium the other, as if the pages were on other PCs.
"""

import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from rimsight.inspection.picture_files import pictures_under
from tests.support.big_journal import YEAR, write_journal
from tests.support.browser import chromium, panel
from tests.support.processes import Station

MILLION = 1_000_000
ROUNDS, SECONDS = 4, 6
AHEAD = 300
SEARCHES = [
    "",
    "since=7d",
    "since=2026-06-30T11:17&until=2026-12-31T23:41",
    "verdict=error",
    "verdict=not_judged",
    "label=dent&verdict=pass",
    "label=scratch&before=500000",
    "part_id=a-0000777",
    "part_id=A-01*",
    "part_id=A*&label=dent",
]


def time_views(address, seq):
    paths = ["", "live.json", *(f"history?{search}" for search in SEARCHES), "parts/20", f"parts/{seq}"]
    for path in [*paths, "review", "setup", "login", "metrics", "healthz"]:
        times = []
        for _ in range(5):
            started = time.perf_counter()
            with urlopen(address + path) as answer:
                answer.read()
            times.append((time.perf_counter() - started) * 1000)
        print(f"  first {times[0]:5.0f}  then at worst {max(times[1:]):5.0f} ms  /{path}")


def main(model, pictures, span=YEAR):
    station_core, browser_core = sorted(os.sched_getaffinity(0))[:2]
    files = list(pictures_under(Path(pictures)))
    np.random.default_rng(0).shuffle(files)
    contents, numbers = cycle([(path.suffix, path.read_bytes()) for path in files]), count(MILLION + 1)
    with tempfile.TemporaryDirectory() as folder, Station(Path(folder), Path(model).absolute()) as station:
        write_journal(station.journal.parent, MILLION, int(span))
        os.sched_setaffinity(0, {station_core})
        station.start(source={"finished": "delete"}, web={}).wait_for_log("The page is at")
        os.sched_setaffinity(0, {browser_core})
        address, fed = re.search(r"The page is at (\S+)", station.log())[1], MILLION

        def feed(ahead):
            nonlocal fed
            for _ in range(station.last_seq() + ahead - fed):
                (suffix, content), fed = next(contents), next(numbers)
                (station.incoming / f"{fed}{suffix}").write_bytes(content)

        def rate(pause=time.sleep):
            feed(AHEAD)
            pause(1)
            first, started = station.last_seq(), time.perf_counter()
            while time.perf_counter() < started + SECONDS:
                feed(AHEAD)
                pause(0.2)
            return (station.last_seq() - first) / (time.perf_counter() - started)

        rate()
        [(reject,)] = station.query("SELECT max(seq) FROM listing WHERE label = '' AND verdict = 'fail'")
        print("While it inspects at its top rate, on the same core:")
        feed(10 * AHEAD)
        time_views(address, reject)
        rates = {"no page": [], "five pages": []}
        with chromium() as browser:
            for _ in range(ROUNDS):
                rates["no page"].append(rate())
                with ExitStack() as opened:
                    pages = [opened.enter_context(panel(browser, address)) for _ in range(5)]
                    for page in pages:
                        page.goto("/")
                    rates["five pages"].append(rate())
                    assert all(page.locator("#live").get_attribute("data-link") == "up" for page in pages)
        for name, values in rates.items():
            print(f"{name}: {np.mean(values):.1f} a second ({', '.join(f'{each:.0f}' for each in values)})")
        print(f"Five pages cost {1 - np.mean(rates['five pages']) / np.mean(rates['no page']):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
