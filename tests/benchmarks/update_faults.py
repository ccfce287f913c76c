"""A kill, a power cut or an I/O error at every file operation of an update, and of its rollback.

    python -m tests.benchmarks.update_faults [--first K --every N] [--forget-sync SUFFIX]

Stations are real processes on Mosquitto, forked from a warm parent, with a toy model and one lesson. Their
trials run inside them, so that those file operations count too. Power cuts are simulated: what was not synced
is taken off the disk after the kill. Exits with 1 unless the old or the new model always runs, lesson and
all, and the retained order is then carried out. With --forget-sync .part or .draft, it should fail.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from rimsight.station import publisher
from rimsight.station.config import load_config
from rimsight.station.daemon import run_station
from rimsight.updates import installer, trial, updater
from rimsight.updates.statements import Rollback
from tests.support.broker import Broker, Listener
from tests.support.waiting import wait_until
from tests.updates.faulty_disk import FaultyDisk, io_error, restore
from tests.updates.rig import TOPICS, Engineer, Rig, in_this_process
from tests.updates.server import Server
from tests.updates.toy import png, write_toy

WARM = ["rimsight.station.daemon", "rimsight.updates.reteaching", "rich.progress", "tests.updates.rig"]
_numbers = itertools.count()


def station(folder, fault, at, forgotten):
    """Leaves the operation that it met, and what the disk may then hold, in the file `fault`."""
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    trial.in_own_process = in_this_process
    installer._FIRST_RETRY_SECONDS = updater._TICK_SECONDS = publisher._REPORT_SECONDS = 0.05
    config = load_config(folder / "station.toml")

    def before(disk):
        if len(disk.operations) == at:
            images = disk.images() if fault == "kill" else {}
            (folder / "fault").write_bytes(pickle.dumps((disk.operations[-1], images)))
            os.kill(os.getpid(), signal.SIGKILL) if fault == "kill" else io_error()

    with FaultyDisk(config.state_dir, before, lambda path: forgotten and path.name.endswith(forgotten)):
        run_station(config, lambda _: None)


class Line:
    def __init__(self, rig, listener, forgotten):
        self.rig, self.listener, self.forgotten = rig, listener, forgotten
        self.forks = multiprocessing.get_context("forkserver")
        self.forks.set_forkserver_preload(WARM)

    @contextmanager
    def running(self, fault=None, at=None):
        self.process = self.forks.Process(target=station, args=(self.rig.folder, fault, at, self.forgotten))
        self.listener.messages.clear()
        self.process.start()
        try:
            yield
        finally:
            self.process.kill()
            self.process.join()

    def log(self):
        return (self.rig.folder / "log").read_text()

    def inspected(self):
        """The release that judges a new frame; None if the station is dead."""
        name = f"{next(_numbers)}.png"
        (self.rig.folder / "incoming" / name).write_bytes(png("ink"))

        def found():
            return [result for result in self.listener.results() if result["source"].endswith(f"/{name}")]

        wait_until(lambda: found() or not self.process.is_alive(), explain=self.log)
        assert all(result["defects"][0]["label"] == "ink" for result in found()), "The lesson is lost."
        return next((result["model"]["version"] for result in found()), None)

    def reaches(self, old, new):
        """Whether the station lived until the new model had passed any probation."""

        def is_settled():
            reports = self.listener.payloads("model/state")[-1:]
            return any(r["running"]["release"] == new and not r["on_probation"] for r in reports)

        def step():
            time.sleep(0.02)
            release = self.inspected()
            assert release in (old, new, None), f"Release {release} runs."
            return release is None or (release == new and is_settled())

        wait_until(step, explain=self.log)
        return self.process.is_alive()

    def recovers(self, image, old, new):
        restore(self.rig.state_dir, image)
        with self.running():
            assert self.reaches(old, new), self.log()
        assert self.rig.files_are_whole(), "A model that the state names is spoilt."


def sweep(line, old, new, first, every):
    rig, counts, tried = line.rig, Counter(), set()
    with FaultyDisk(rig.state_dir) as disk:
        start = disk.images()["kill"]
    for fault in ("kill", "error"):
        for at in itertools.count(first, every):
            restore(rig.state_dir, start)
            (rig.folder / "fault").unlink(missing_ok=True)
            with line.running(fault, at):
                lived = line.reaches(old, new)
            if not (rig.folder / "fault").exists():
                assert lived, line.log()
                break
            operation, images = pickle.loads((rig.folder / "fault").read_bytes())
            print(f"{fault} at {at}: {operation[:60]}", file=sys.stderr)
            counts[f"{fault}s"] += 1
            if fault == "error":
                assert lived, line.log()
                assert rig.files_are_whole(), "A model that the state names is spoilt."
            for image in set(images.values()) - tried:
                tried.add(image)
                line.recovers(image, old, new)
                counts["restarts from distinct disks"] += 1
    print(f"From release {old} to {new}: {json.dumps(counts)}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=1, help="with --every, to share out the work")
    parser.add_argument("--every", type=int, default=1, help="to try only every Nth operation")
    parser.add_argument("--forget-sync", metavar="SUFFIX", help="of the files whose syncs do nothing")
    options = parser.parse_args()
    trial.in_own_process = in_this_process
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server() as server,
        Broker(Path(scratch, "broker")) as broker,
        Listener(broker) as listener,
    ):
        engineer = Engineer(Path(scratch, "engineer"), server)
        rig = Rig(Path(scratch, "station"), write_toy(Path(scratch, "toy.rsm")), engineer)
        rig.configure(f'[mqtt]\nurl = "{broker.url}"', probation_results=1).start().teach()
        rig.upgrade(2)
        line = Line(rig, listener, options.forget_sync)
        listener.publish(f"{TOPICS}/desired", engineer.pointer(engineer.sign(rig.model, 3)), retain=True)
        sweep(line, 2, 3, options.first, options.every)
        order = engineer.order(Rollback, model=rig.start().updater.report().running)
        listener.publish(f"{TOPICS}/desired", order, retain=True)
        sweep(line, 3, 2, options.first, options.every)


if __name__ == "__main__":
    main()
