"""A long run of a real station through overlapping faults, with each result checked against its input.

    python -m tests.benchmarks.soak MODEL PICTURES [--frames 200000] [--rounds 60] [--seed 0]

Each round draws from kills, a broker stop, a full disk, clock steps and a signed swap or rollback. The middle
two fifths of the rounds have no kill, and memory, open files and threads are judged there.
It needs Linux, Mosquitto, gcc, and root to mount the tmpfs that it fills. Exits with 1 on any miss.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from rimsight import limits
from rimsight.inspection.picture_files import pictures_under
from tests.benchmarks.soak import audit
from tests.benchmarks.soak.camera import Camera, choose_samples
from tests.benchmarks.soak.faults import Faults, small_disk
from tests.support.broker import Broker, Listener, free_port
from tests.support.clock import SteppingClock
from tests.support.processes import Station
from tests.support.waiting import wait_until
from tests.updates.rig import TOPICS, Engineer
from tests.updates.server import Server

PICTURES_MB = 5
JOURNAL_MB_PER_FRAME = 0.0005  # so that pruning begins about half-way
SPOOL_MB = WRITE_AHEAD_MB = 20
MODEL_FILES = 4  # three that are kept, and one on its way
VIEWS = ("", "live.json", "history", "history?verdict=error", "review", "metrics")


def failing_views(port):
    failures = 0
    for view in VIEWS:
        try:
            with urlopen(f"http://127.0.0.1:{port}/{view}", timeout=60) as answer:
                answer.read()
        except HTTPError:
            failures += 1
    return failures


def run_round(faults, rng, may_kill, must_swap):
    chances = {
        faults.kill: 0.9 * may_kill,
        faults.stop_broker: 0.5,
        faults.fill_disk: 0.4,
        faults.step_clock: 0.5,
        faults.change_model: 1 if must_swap else 0.5,
    }
    with ThreadPoolExecutor(len(chances)) as pool:
        drawn = [fault for fault, chance in chances.items() if rng.random() < chance]
        for running in [pool.submit(fault, random.Random(rng.random())) for fault in drawn]:
            running.result()


def soak(folder, model, samples, rounds, rng):
    journal_mb, port = max(JOURNAL_MB_PER_FRAME * len(samples), 1), free_port()
    budgets = {
        "pictures": PICTURES_MB + 1,
        "journal.sqlite": journal_mb + SPOOL_MB,
        "journal.sqlite-wal": WRITE_AHEAD_MB,
        "models": MODEL_FILES * model.stat().st_size / 1e6 + 1,
    }
    with ExitStack() as stack:
        use = stack.enter_context
        disk = use(small_disk(folder / "disk", int(sum(budgets.values()) * 1e6) + 2 * limits.FREE_DISK_BYTES))
        broker = use(Broker(folder / "broker"))
        results, states = use(Listener(broker, "rimsight/+/result")), use(Listener(broker, f"{TOPICS}/state"))
        engineer, clock = Engineer(folder / "engineer", use(Server())), SteppingClock(folder)
        station = use(Station(folder / "station", model))
        station.environment, station.journal = clock.environment, disk / "state" / "journal.sqlite"
        station.start(
            state_dir=disk / "state",
            source={"finished": "delete"},
            mqtt={"url": broker.url},
            web={"port": port},
            updates={"trusted_keys": [engineer.public_file]},
            journal={"budget_mb": journal_mb},
            pictures={"budget_mb": PICTURES_MB},
        )
        wait_until(lambda: states.messages)
        faults = Faults(station, broker, disk, clock, engineer, states)
        camera, started = use(Camera(station.incoming, samples)), time.monotonic()
        camera.allowed = len(samples) // (rounds + 1)

        calm_rounds = range(rounds * 3 // 10, rounds * 7 // 10)
        usages, calm_frames, stored, page_errors = [], [], Counter(), 0
        for number in range(rounds):
            wait_until(lambda: camera.written == camera.allowed, 600, station.log)
            camera.allowed = len(samples) * (number + 2) // (rounds + 1)
            page_errors += failing_views(port)
            stored |= audit.stored_megabytes(disk / "state")
            usage = audit.usage_of(station)
            if number in calm_rounds or number == calm_rounds.stop:
                usages.append(usage)
                calm_frames.append(camera.written)
            print(f"Round {number + 1}, frame {camera.written}: {usage}", file=sys.stderr)
            # A process's first swap leaves room for a second model, which must not look like a leak later.
            run_round(faults, rng, may_kill=number not in calm_rounds, must_swap=number == calm_rounds.start)

        wait_until(lambda: not camera.is_alive() and not any(station.incoming.iterdir()), 600, station.log)
        last = f'"seq":{station.last_seq()},'.encode()
        wait_until(lambda: last in results.messages[-1][1], explain=station.log)
        status = station.stop()

    print(f"{time.monotonic() - started:.0f} s with {audit.listed(faults.counts)}")
    misses = audit.audit_results(samples, [payload for _, payload in results.messages])
    misses |= audit.audit_log("".join([*faults.earlier_logs, station.log()]))
    print(f"Over {calm_frames[-1] - calm_frames[0]} frames with no kill:")
    misses |= audit.audit_growth(usages) | audit.audit_storage(stored, budgets)
    return misses | {"page errors": page_errors, "failed stops": status != 0}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.rounds < 5:
        parser.error("it takes at least 5 rounds to judge growth")
    model, rng = options.model.absolute(), random.Random(options.seed)
    samples = choose_samples(model, pictures_under(options.pictures), options.frames, rng)
    with tempfile.TemporaryDirectory() as scratch:
        misses = soak(Path(scratch), model, samples, options.rounds, rng)
    print(audit.listed({name: int(count) for name, count in misses.items()}))
    sys.exit("Missed a check." if any(misses.values()) else 0)


if __name__ == "__main__":
    main()
