"""What one picture costs through Python, the CLI and a station."""

import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from rimsight import Inspector
from tests.benchmarks.station import peak_megabytes, running_line
from tests.benchmarks.timing import interleaved_ms
from tests.support.waiting import wait_until

_SECONDS = 2.0
_LEAST_PICTURES = 6


def costs(model, jpegs, peers=()):
    """For Python, one call's latency. For the CLI and a station, a batch's time for each picture."""
    inspector = Inspector.load(model)
    first = inspector.inspect(jpegs[0])
    assert first.verdict != "error", first.error
    times = interleaved_ms({"Python, ms": inspector.inspect, **dict(peers)}, jpegs, rounds=3, seconds=0.3)
    count = max(round(1000 * _SECONDS / times["Python, ms"]), _LEAST_PICTURES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "pictures")
        folder.mkdir()
        for number, jpeg in enumerate(islice(cycle(jpegs), count)):
            (folder / f"{number}.jpg").write_bytes(jpeg)
        command = _by_command(model, folder, count)
        station, megabytes = _at_station(model, folder, Path(scratch))
    ours = {"Python, ms": times.pop("Python, ms"), "CLI, ms": command, "Station, ms": station}
    return {**ours, "Station, MB": megabytes, **times}


def _by_command(model, folder, count):
    """From the line that says the model is loaded, since the start is timed apart."""
    command = [sys.executable, "-m", "rimsight", "inspect", model, folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        started = time.perf_counter()
        arrivals = [time.perf_counter() for _ in process.stdout]
    assert (process.returncode, len(arrivals)) == (0, count)
    return 1000 * (arrivals[-1] - started) / count


def _at_station(model, folder, scratch):
    """From the first file's arrival to the last result at a subscriber."""
    files = list(folder.iterdir())
    with running_line(scratch, model) as (station, _, listener):
        station.wait_for_log("Connected to")
        started = time.perf_counter()
        for file in files:
            file.rename(station.incoming / file.name)
        wait_until(lambda: len(listener.messages) >= len(files), 600, station.log)
        seconds = time.perf_counter() - started
        assert all(result["verdict"] != "error" for result in listener.payloads("result"))
        return 1000 * seconds / len(files), peak_megabytes(station)


def transposed(columns):
    rows = {}
    for column, cells in columns.items():
        for row, cell in cells.items():
            rows.setdefault(row, {})[column] = cell
    return rows
