"""Swaps under continuous load, through a real station and Mosquitto: lost frames, pauses and memory.

    python -m tests.benchmarks.update_swaps MODEL PICTURES [--swaps 50] [--rate 50]

Each swap is a whole update: pointer, download, checks in their own process, shadow run and probation.
A pause is the time between two results at a subscriber. Exits with 1 if a target is missed.
"""

import argparse
import gc
import itertools
import json
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from rimsight.inspection.picture_files import pictures_under
from tests.support.broker import Broker, Listener
from tests.support.processes import Station
from tests.support.waiting import wait_until
from tests.updates.rig import TOPICS, Engineer
from tests.updates.server import Server

MOST_PAUSE_MS = 100
MOST_GROWTH_MB = 10


class Timed(list):
    """A listener's messages, with the time at which each came."""

    def append(self, message):
        super().append((time.perf_counter(), *message))


class Camera(threading.Thread):
    def __init__(self, folder, pictures, rate):
        super().__init__(daemon=True)
        self.folder, self.rate, self.is_on, self.times = folder, rate, True, []
        self.pictures = [(picture.suffix, picture.read_bytes()) for picture in pictures[:200]]

    def run(self):
        for number, (suffix, content) in enumerate(itertools.cycle(self.pictures)):
            if not self.is_on:
                return
            (self.folder / f"{number}{suffix}").write_bytes(content)
            self.times.append(time.perf_counter())
            time.sleep(max(self.times[0] + (number + 1) / self.rate - time.perf_counter(), 0))


def longest_ms(times):
    return 1000 * max(later - earlier for earlier, later in itertools.pairwise(times))


def swap(station, engineer, states, file, release):
    engineer.server.files.clear()
    states.publish(f"{TOPICS}/desired", engineer.pointer(file), retain=True)

    def is_installed():
        report = json.loads(states.messages[-1][1])
        return report["running"]["release"] == release and not report["on_probation"]

    wait_until(is_installed, 120, station.log)
    return psutil.Process(station.process.pid).memory_info().rss / 1e6


def measure(folder, model, pictures, swaps, rate):
    with (
        Server() as server,
        Broker(folder / "broker") as broker,
        Listener(broker, "rimsight/+/result") as listener,
        Listener(broker, f"{TOPICS}/state") as states,
        Station(folder / "station", model) as station,
    ):
        engineer, listener.messages = Engineer(folder / "engineer", server), Timed()
        # Signed beforehand, since that would hold up the camera and the subscriber in this process.
        files = {release: engineer.sign(model, release) for release in range(1001, 1001 + swaps)}
        updates = {"trusted_keys": [engineer.public_file], "probation_results": 10}
        station.start(source={"finished": "delete"}, mqtt={"url": broker.url}, updates=updates, web={})
        wait_until(lambda: states.messages)
        camera = Camera(station.incoming, pictures, rate)
        gc.disable()  # or this process's own pauses would be measured
        camera.start()
        # Until the station holds all the recent frames that it will keep.
        wait_until(lambda: len(listener.messages) > 200, 120, station.log)
        started = time.perf_counter()
        megabytes = [swap(station, engineer, states, file, release) for release, file in files.items()]
        seconds, camera.is_on = time.perf_counter() - started, False
        camera.join()
        wait_until(lambda: len(listener.messages) >= len(camera.times), 60, station.log)

    results = [json.loads(payload) for _, _, payload in listener.messages]
    numbers = sorted(int(Path(result["source"]).stem) for result in results if result["verdict"] != "error")
    versions = [version for version, _ in itertools.groupby(r["model"]["version"] for r in results)]
    is_whole = numbers == list(range(len(camera.times))) and versions[1:] == list(files)
    times = [moment for moment, _, _ in listener.messages]
    pause = longest_ms([moment for moment in times if moment > started])
    # The first swaps leave room for a second model, once.
    fifth = max(swaps // 5, 1)
    early, late = statistics.median(megabytes[fifth : 2 * fifth]), statistics.median(megabytes[-fifth:])
    print(
        f"{swaps} swaps in {seconds:.0f} s at {rate:g} frames/s, "
        f"with a model of {model.stat().st_size / 1e6:.0f} MB\n"
        f"{len(results)} results for {len(camera.times)} frames; one each, models in order: {is_whole}\n"
        f"Longest pause: {pause:.0f} ms ({longest_ms(times[50:200]):.0f} ms before any swap; "
        f"the camera's own was {longest_ms(camera.times):.0f} ms)\n"
        f"Memory: {early:.0f} MB in the second fifth, {late:.0f} MB in the last. "
        f"After each swap: {' '.join(f'{each:.0f}' for each in megabytes)}"
    )
    return is_whole and pause <= MOST_PAUSE_MS and late - early <= MOST_GROWTH_MB


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--swaps", type=int, default=50)
    parser.add_argument("--rate", type=float, default=50, help="frames a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pictures = pictures_under(options.pictures)
        met = measure(Path(scratch), options.model.absolute(), pictures, options.swaps, options.rate)
    sys.exit(0 if met else "Missed a target.")


if __name__ == "__main__":
    main()
