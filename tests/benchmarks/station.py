"""A station on real pictures: delivery, and outages.

    python -m tests.benchmarks.station DATA [--model MODEL] [--only CHECK...]

DATA holds steel/. Exits with 1 if a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from rimsight.inspection.picture_files import pictures_under
from tests.support.broker import Broker, Listener
from tests.support.outages import feed_through_outages
from tests.support.processes import Station


def rimsight(*arguments):
    command = [sys.executable, "-m", "rimsight", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def running_line(folder, model, **tables):
    with (
        Broker(folder / "broker") as broker,
        Listener(broker, "rimsight/+/result") as listener,
        Station(folder / "station", model) as station,
    ):
        yield station.start(mqtt={"url": broker.url}, web={}, **tables), broker, listener


def findings(results):
    """Sorted by file name, without what differs between two inspections of one picture."""
    keys = ("verdict", "score", "error", "defects", "tags", "model")
    rows = [(Path(result["source"]).name, [result[key] for key in keys]) for result in results]
    return sorted(rows, key=lambda row: row[0])


def as_inspect_says(model, pictures):
    return findings(map(json.loads, rimsight("inspect", model, *pictures, "--json").splitlines()))


def delivery(folder, model, pictures):
    with running_line(folder, model) as (station, _, listener):
        station.feed(pictures)
        listener.wait_for_results(len(pictures))
        time.sleep(2)
        results = listener.payloads("result")
    truth = {picture.name: picture.parent.name for picture in pictures}
    right = sum(r["defects"][0]["label"] == truth[Path(r["source"]).name] for r in results if r["defects"])
    same = findings(results) == as_inspect_says(model, pictures)
    accuracy = right / len(pictures)
    print(
        f"{len(results)} results for {len(pictures)} pictures, {accuracy:.2%} right, same as inspect: {same}"
    )
    return same and accuracy >= 0.97


def outages(folder, model, pictures):
    with running_line(folder, model) as (station, broker, listener):
        messages = feed_through_outages(station, broker, listener, pictures, kills=20, broker_stops=2)
    # A repeat that differed in its id, or in anything else, would count here as one more result.
    results = list({json.dumps(message): message for message in messages}.values())
    same = findings(results) == as_inspect_says(model, pictures)
    in_order = [result["seq"] for result in results] == list(range(1, len(pictures) + 1))
    print(
        f"20 kills, 2 broker stops: {len(results)} results and {len(messages) - len(results)} exact repeats, "
        f"same as inspect: {same}, in order: {in_order}"
    )
    return same and in_order


def peak_megabytes(station):
    status = Path(f"/proc/{station.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main():
    checks = {check.__name__: check for check in (delivery, outages)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="instead of training one on DATA/steel/train")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    options = parser.parse_args()
    steel = options.data / "steel"
    pictures = pictures_under(steel / "test")
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        model = (options.model or Path(scratch, "model.rsm")).absolute()
        if not options.model:
            table = steel / "attributes.csv"
            rimsight("train", steel / "train", "--attributes", table, "--out", model)
        for name in options.only:
            print(f"{name}: ", end="", flush=True)
            if not checks[name](Path(scratch, name), model, pictures):
                missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
