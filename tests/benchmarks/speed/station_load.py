"""A station at its top rate beside a bare Inspector, and a station with nothing to do."""

import statistics
import time

import psutil

from rimsight import Inspector
from tests.benchmarks.station import peak_megabytes, running_line
from tests.support.waiting import wait_until

_ROUNDS = 5
_FINISHED_FILES = 100_000


def station(material, scratch, report):
    model, pictures = material.crop_model(), material.test_pictures("crops")
    busy = _top_rates(scratch / "busy", model, pictures)
    report.table("Steel, pictures a second", {f"Median of {_ROUNDS} rounds": busy})
    report.at_least("The station's rate over a bare Inspector's", busy["Station"] / busy["Bare"], 0.8)
    report.at_most("Its peak, MB", busy["Peak, MB"], 400)
    idle = _idling(scratch / "idle", model, pictures)
    report.table("Finished files in the folder", idle)
    report.at_most("Idle, % of a core", max(row["Idle, % of a core"] for row in idle.values()), 2)


def _top_rates(folder, model, pictures):
    """The station's time runs from the first file written to the last result received."""
    inspector = Inspector.load(model)
    contents = [picture.read_bytes() for picture in pictures] * 2
    bare_rates, station_rates = [], []
    with running_line(folder, model) as (station, _, listener):
        for turn in range(1, _ROUNDS + 1):
            started = time.perf_counter()
            for content in contents:
                inspector.inspect(content)
            bare_rates.append(len(contents) / (time.perf_counter() - started))
            time.sleep(0.5)  # The bare Inspector's threads spin for a while after their work.
            started = time.perf_counter()
            for number, content in enumerate(contents):
                (station.incoming / f"{turn}-{number}.jpg").write_bytes(content)
            wait_until(lambda turn=turn: len(listener.messages) >= turn * len(contents), 600)
            station_rates.append(len(contents) / (time.perf_counter() - started))
        rates = {"Bare": statistics.median(bare_rates), "Station": statistics.median(station_rates)}
        return {**rates, "Peak, MB": peak_megabytes(station)}


def _idling(folder, model, pictures):
    with running_line(folder, model) as (station, _, listener):

        def measure(prefix):
            latency = statistics.median(
                _latency_ms(station, listener, each, prefix) for each in pictures[:50]
            )
            time.sleep(3)
            busy = psutil.Process(station.process.pid).cpu_percent(interval=10)
            return {"File to subscriber, ms": latency, "Idle, % of a core": busy}

        rows = {0: measure("early-")}
        # Too small to be inspected, so that filling the folder is quick.
        for number in range(_FINISHED_FILES):
            (station.incoming / f"{number}.bmp").write_bytes(b"BM\x06\0\0\0")
        wait_until(lambda: len(listener.messages) >= 50 + _FINISHED_FILES, 900)
        rows[_FINISHED_FILES] = measure("late-")
        assert station.last_seq() == _FINISHED_FILES + 100
        return rows


def _latency_ms(station, listener, picture, prefix):
    time.sleep(0.02)
    count, started = len(listener.messages), time.perf_counter()
    station.feed([picture], prefix)
    while len(listener.messages) == count and time.perf_counter() < started + 60:
        time.sleep(0.0002)
    return 1000 * (time.perf_counter() - started)
