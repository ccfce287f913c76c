"""What the soak does to a station. Each fault has a thread of its own, and ends by itself."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

from rimsight.history.search import read_only
from rimsight.updates.statements import Rollback
from tests.support.waiting import wait_until
from tests.updates.rig import TOPICS

_DAYS = ("1970-01-01", "2001-09-09", "2024-02-29", "2038-01-20", "2099-12-31")
_PATIENCE_SECONDS = 300


@contextmanager
def small_disk(folder, size):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "soak", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Faults:
    def __init__(self, station, broker, disk, clock, engineer, states):
        self.station, self.broker, self.disk, self.clock = station, broker, disk, clock
        self.engineer, self.states = engineer, states
        self.counts = Counter()
        self.earlier_logs = []
        self._under_way = set()
        self._release = 1000

    def kill(self, rng):
        time.sleep(rng.uniform(0, 6))
        self._kill_and_launch()
        while rng.random() < 0.35:
            time.sleep(rng.uniform(0, 3))
            self._kill_and_launch()
        self.station.wait_for_log("is running")

    def stop_broker(self, rng):
        time.sleep(rng.uniform(0, 3))
        with self._during("broker stops"):
            self.broker.stop()
            time.sleep(rng.uniform(0.1, 10))
            self.broker.start()

    def fill_disk(self, rng):
        time.sleep(rng.uniform(0, 3))
        ballast = self.disk / "ballast"
        with self._during("full disks"), ballast.open("wb") as file, ExitStack() as reading:
            end = time.monotonic() + rng.uniform(3, 10)
            if rng.random() < 0.7:
                # Commits reuse the space that the journal has, unless a reader holds on to it.
                with suppress(sqlite3.OperationalError):
                    reader = reading.enter_context(closing(read_only(self.station.journal)))
                    reader.executescript("BEGIN; SELECT * FROM journal")
            # Again and again, since the station makes room by removing pictures.
            while time.monotonic() < end:
                with suppress(OSError):
                    size = os.fstat(file.fileno()).st_size
                    os.posix_fallocate(file.fileno(), size, min(shutil.disk_usage(self.disk).free, 2**25))
                time.sleep(0.01)
        ballast.unlink()

    def step_clock(self, rng):
        for day in rng.sample(_DAYS, 2):
            time.sleep(rng.uniform(0, 3))
            self.clock.step_to(day)
            self.counts["clock steps"] += 1

    def change_model(self, rng):
        before = self._report()
        if before["previous"] and rng.random() < 0.3:
            with self._during("rollbacks"):
                after = self._obeyed(self.engineer.order(Rollback, model=before["running"]), before)
            assert after["running"] != before["running"], after
            return
        self._release += 1
        self.engineer.server.files.clear()
        file = self.engineer.sign(self.station.model, self._release)
        with self._during("swaps"):
            after = self._obeyed(self.engineer.pointer(file), before)
        file.unlink()
        # Two kills on its probation look like a model that crashes.
        assert after["running"]["release"] == self._release or "died" in after["update"]["detail"], after

    def _kill_and_launch(self):
        assert self.station.process.poll() is None, self.station.log()
        self.station.kill()
        self.earlier_logs.append(log := self.station.log())
        moments = self._under_way | (set() if "is running" in log else {"starts"})
        self.counts.update(["kills", *(f"kills during {moment}" for moment in moments)])
        self.station.launch()

    def _report(self):
        return json.loads(self.states.messages[-1][1])

    def _obeyed(self, order, before):
        def is_sent():
            with suppress(RuntimeError):  # the broker is stopped
                if self.states.is_connected():
                    self.states.publish(f"{TOPICS}/desired", order, retain=True)
                    return True
            return False

        def outcome():
            report = self._report()
            is_heard = report["counters"] != before["counters"]
            return is_heard and report["update"]["phase"] not in ("fetching", "checking") and report

        wait_until(is_sent, _PATIENCE_SECONDS)
        return wait_until(outcome, _PATIENCE_SECONDS, self._report)

    @contextmanager
    def _during(self, fault):
        self.counts[fault] += 1
        self._under_way.add(fault)
        yield
        self._under_way.remove(fault)
