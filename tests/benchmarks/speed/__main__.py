"""Every feature's speed through Python, the CLI and a station, on small and large inputs, beside the peers.

    python -m tests.benchmarks.speed DATA [--cache DIR] [--only PART...]

Needs the `peers` extra, Mosquitto and a quiet machine. Stations run with their defaults, so kept pictures,
drift and the page are on. Models and peers are fitted once, into the cache. A missed target exits with 1.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.speed import backlog, commands, inspecting, learning, ratios, station_load
from tests.benchmarks.speed.material import Material
from tests.benchmarks.speed.report import Report
from tests.benchmarks.timing import DEFAULT_CACHE

PARTS = {
    "start": inspecting.start,
    "peers": ratios.against_peers,
    "station": station_load.station,
    "sizes": inspecting.sizes,
    "defects": inspecting.defects,
    "classes": learning.classes,
    "pictures": learning.pictures,
    "backlog": backlog.backlog,
    "commands": commands.commands,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    material, report = Material(arguments.data.resolve(), arguments.cache.resolve()), Report()
    for name in arguments.only:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](material, Path(scratch), report)
    sys.exit("\nMissed:\n" + "\n".join(report.missed) if report.missed else 0)


if __name__ == "__main__":
    main()
