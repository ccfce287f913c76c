"""A simulated PLC triggers pypylon's emulated camera, which serves real tiles, through faults.

python -m tests.benchmarks.plc MODEL PICTURES [TRIGGERS]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from rimsight import Inspector
from tests.support.broker import Broker, Listener
from tests.support.cameras import emulator, write_pictures
from tests.support.plc import Plc, plc_table
from tests.support.processes import Station

FAILED_GRAB_EVERY = 97
CAMERA_FAULT = 1


def main(model, pictures, triggers=5000):
    triggers, served = int(triggers), []
    paths = sorted(Path(pictures).rglob("*.jpg"))
    for number in np.random.default_rng(0).permutation(len(paths)):
        served.append(cv2.imread(str(paths[number]), cv2.IMREAD_GRAYSCALE))
        served += [None] * (len(served) % FAILED_GRAB_EVERY == 0)
    inspector = Inspector.load(model, threads=1)
    expected = [None if pixels is None else inspector.inspect(pixels) for pixels in served]
    scores = [result.score for result in expected if result]
    print(f"{len(paths)} pictures with {len(set(scores))} scores; {expected.count(None)} grabs fail")

    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "broker")) as broker,
        Listener(broker) as listener,
        Station(Path(folder, "station"), Path(model).absolute()) as station,
    ):
        source, station.environment = emulator(write_pictures(Path(folder, "served"), served))
        table = plc_table()
        station.start(source=source, plc=table, mqtt={"url": broker.url}, web={})
        plc, read = Plc(table, scan_seconds=0.001), []
        plc.wait_for("ready")
        for number in range(triggers):
            if number == triggers * 2 // 5:
                broker.stop()
            elif number == triggers * 3 // 5:
                broker.start()
            read.append(plc.inspect(f"T-{number}"))
        listener.wait_for_results(triggers)
        station.stop()
        results, published = station.results(), listener.results()

    wrong = 0
    for number, ((outputs, _), result) in enumerate(zip(read, results, strict=True)):
        own = expected[number % len(expected)]
        is_same_part = outputs.part_id == result["part_id"] == f"T-{number}"
        is_same_verdict = ("pass" in outputs.bits) == (result["verdict"] == "pass")
        is_own = (
            (result["verdict"], result["score"]) == (own.verdict, own.score)
            and outputs.score == round(min((own.score or 0) * 1000, 65535))
            if own
            else outputs.code == CAMERA_FAULT and result["verdict"] == "error"
        )
        wrong += not (
            is_same_part and is_same_verdict and is_own and outputs.inspection_id == result["inspection_id"]
        )
    print(f"{triggers} triggers, {len(read)} verdicts read, {len(results)} stored, {len(published)} sent")
    print(f"{dict(Counter(r['verdict'] for r in results))}; {wrong} not those of their own picture")

    cycle = np.array([milliseconds for _, milliseconds in read])
    capture, inspection = (np.array([r["timing_ms"][key] for r in results]) for key in ("capture", "total"))
    judged = np.array([result["verdict"] != "error" for result in results])
    for name, values in {
        "trigger to verdict, at the PLC": cycle,
        "capture plus inspection": capture + inspection,
        "capture": capture,
        "the difference, part by part": cycle - capture - inspection,
    }.items():
        p50, p99, worst = np.percentile(values[judged], [50, 99, 100])
        print(f"{name:32} p50 {p50:6.1f}  p99 {p99:6.1f}  worst {worst:6.1f} ms")
    return wrong or published != results


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
