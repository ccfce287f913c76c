"""Inspection: from a start to its first result, by the frame's size, and by the number of defects."""

import statistics
import subprocess
import sys
import time
from functools import cache, partial

import cv2
import numpy as np

from rimsight import Inspector
from tests.benchmarks import peers
from tests.benchmarks.speed.interfaces import costs, transposed
from tests.benchmarks.speed.material import as_jpeg, unevenly_lit
from tests.benchmarks.station import running_line
from tests.benchmarks.timing import seconds_to_run
from tests.support.waiting import wait_until

_ONE_PICTURE = (
    "import sys, rimsight; print(rimsight.Inspector.load(sys.argv[1]).inspect(sys.argv[2]).verdict)"
)
_SIDES = (128, 1000, 2236, 4472)
_SPOTTED_SIDE, _PLACES = 3000, 19


def _median(measure, repeats=3):
    return statistics.median(measure() for _ in range(repeats))


def _seconds_in_python(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def seconds_to_first_result(station, listener, picture):
    """From launching a stopped station, with a file waiting, to that file's result at a subscriber."""
    name = f"{time.monotonic_ns()}{picture.suffix}"
    (station.incoming / name).write_bytes(picture.read_bytes())
    count, started = len(listener.messages), time.perf_counter()
    station.launch()
    wait_until(lambda: any(name.encode() in body for _, body in listener.messages[count:]), 600, station.log)
    seconds = time.perf_counter() - started
    station.stop()
    return seconds


def _first_results(model, picture, folder):
    with running_line(folder, model) as (station, _, listener):
        station.stop()
        return {
            "Python": _median(lambda: _seconds_in_python("-c", _ONE_PICTURE, model, picture)),
            "CLI": _median(lambda: seconds_to_run("inspect", model, picture)),
            "Station": _median(lambda: seconds_to_first_result(station, listener, picture)),
        }


def start(material, scratch, report):
    rows = {
        kind: _first_results(model, material.test_pictures(kind)[0], scratch / kind)
        for kind, model in material.models.items()
    }
    slowest = max(max(row.values()) for row in rows.values())
    padim, tile = (
        peers.anomalib_file("PaDiM", material.data, material.cache),
        material.test_pictures("frames")[0],
    )
    rows["PaDiM on OpenVINO"] = {
        "Python": _median(lambda: _seconds_in_python("-m", "tests.benchmarks.peers", padim, tile))
    }
    report.table("Seconds from a warm start to the first result", rows)
    report.at_most("--help, seconds", _median(lambda: seconds_to_run("--help"), 9), 0.3)
    report.at_most("The slowest first result, seconds", slowest, 3)


def sizes(material, _, report):
    resnet = peers.compiled(peers.resnet101_file(material.cache))
    padim = peers.compiled(peers.anomalib_file("PaDiM", material.data, material.cache))
    scale = Inspector.load(material.models["frames"]).manifest.detector.scale
    rivals = {
        "crops": {"ResNet-101 on OpenVINO, ms": lambda jpeg: resnet(peers.as_batch(jpeg, 224))},
        "frames": {"PaDiM in tiles at the same scale, ms": lambda jpeg: peers.in_tiles(padim, jpeg, scale)},
        "tags": {},
    }
    for kind, model in material.models.items():
        rows = transposed(
            {
                round(side**2 / 1e6, 3): costs(model, [as_jpeg(material.enlarged(kind, side))], rivals[kind])
                for side in _SIDES
            }
        )
        report.table(f"{kind}, by megapixels", rows)
        report.linear(f"{kind} by size", rows)


def _spotted(ground, count):
    """Synthetic holes, on a grid."""
    frame, places = ground.copy(), np.linspace(0, _SPOTTED_SIDE, _PLACES + 2)[1:-1].astype(int).tolist()
    for place in np.random.default_rng(0).permutation(len(places) ** 2)[:count]:
        cv2.circle(frame, [places[each] for each in divmod(place, len(places))], 5, 10, cv2.FILLED)
    return as_jpeg(cv2.GaussianBlur(frame, (0, 0), 0.6))


def defects(material, _, report):
    model = material.models["frames"]
    # The middle of a tile, without the edges that would be defects when they are mirrored.
    middle = material.enlarged("frames", 200)[40:-40, 80:-40]
    ground = unevenly_lit(np.pad(middle, [(0, _SPOTTED_SIDE - len(middle))] * 2, "symmetric"))
    inspector, columns = Inspector.load(model), {}
    spotted = cache(partial(_spotted, ground))

    def found(holes):
        return len(inspector.inspect(spotted(holes)).defects)

    for count in (1, 20, 200):
        # The detector misses some of the holes, so more are drawn until it finds enough.
        holes = next(holes for holes in range(count, _PLACES**2, count // 20 + 1) if found(holes) >= count)
        columns[found(holes)] = costs(model, [spotted(holes)])
    rows = transposed(columns)
    report.table("Synthetic holes found in 9 megapixels", rows)
    report.linear("By defects", rows)
