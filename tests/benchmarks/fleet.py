"""Rollouts to 20 station processes and to 1,000 simulated stations, by the broker that deploy/ sets up.

    python -m tests.benchmarks.fleet MODEL PICTURES [--only processes|simulated]

MODEL is an unsigned model of version 1, and PICTURES a folder of frames for it. Exits with 1 on a miss.
"""

import argparse
import itertools
import json
import resource
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from rimsight.inspection.picture_files import pictures_under
from rimsight.updates.keys import read_private_key, write_key_pair
from rimsight.updates.signed_model import sign_model
from tests.support.models import rewritten
from tests.support.plant_broker import PlantBroker
from tests.support.processes import Command, Station
from tests.support.simulated_stations import SimulatedPlant, signed_stand_in
from tests.support.waiting import wait_until

PROCESSES, OFF_AT_FIRST, PROBATION_RESULTS = 20, 4, 3
SIMULATED, SIMULATED_OFF = 1000, 50


def run(folder, title, *arguments, meanwhile=lambda command: None):
    started = time.monotonic()
    with Command(folder / "command", *arguments) as command:
        command.launch()
        while command.process.poll() is None:
            meanwhile(command)
            time.sleep(0.1)
    print(f"{title}: exit {command.process.returncode} after {time.monotonic() - started:.1f} s", flush=True)
    for line in command.log().splitlines():
        if line.startswith(("Halted", "Error", "Traceback")) or " stations" in line or "Stations:" in line:
            print(f"    {line}")
    return command


def listed(folder, broker, *options):
    command = run(
        folder, f"fleet {' '.join(options)}", "fleet", "--json", *options, *broker.options("viewer")
    )
    return [json.loads(line) for line in command.output().splitlines()]


def releases(stations):
    return dict(Counter(station["model_state"]["running"]["release"] for station in stations))


def break_graphs(members):
    members.update({name: b"no graph" for name in members if name.endswith(".onnx")})


def processes(folder, key, model, pictures):
    good, bad = folder / "good.rsm", folder / "bad.rsm"
    sign_model(model, good, key, 2, None, "1.20")
    sign_model(rewritten(model, folder / "broken.rsm", break_graphs), bad, key, 3, None, "1.20")
    names = [f"line{number:02}" for number in range(PROCESSES)]
    updates = {"trusted_keys": [folder / "k.pub"], "probation_results": PROBATION_RESULTS}
    with PlantBroker(folder / "broker", names) as broker, ExitStack() as stack:
        stations = {name: stack.enter_context(Station(folder / name, model)) for name in names}
        for name, station in stations.items():
            station.start(name, mqtt=broker.login(name), updates=updates, web={})
        wait_until(lambda: len(listed(folder, broker, "--wait", "0")) == PROCESSES)
        off = names[:OFF_AT_FIRST]
        for name in off:
            stations[name].stop()
        fed, batches = set(), itertools.count()

        def line_runs(command):
            if off and "Left for when they come online" in command.log():
                while off:
                    stations[off.pop()].launch()
            for name, station in stations.items():
                if name not in fed and "Now running" in station.log():
                    fed.add(name)
                    station.feed(pictures[: 2 * PROBATION_RESULTS], f"{next(batches)}-")

        signing = ["--key", folder / "k.key", "--timeout", 900, *broker.options()]
        title = f"{PROCESSES} processes, {OFF_AT_FIRST} off at first"
        first = run(folder, title, "rollout", good, *signing, meanwhile=line_runs)
        converged = first.process.returncode == 0 and releases(listed(folder, broker)) == {2: PROCESSES}
        second = run(folder, "A bad model", "rollout", bad, *signing)
        after = listed(folder, broker, "--wait", "0")
        reached = sum(station["model_state"]["update"]["model"]["release"] == 3 for station in after)
        print(f"    offered to {reached}; releases running: {releases(after)}")
        return (
            converged
            and second.process.returncode == 1
            and reached == 1
            and releases(after) == {2: PROCESSES}
        )


def simulated(folder, key, public):
    print("Simulated: the model (a signed 64 kB file), frames, checks, probation and stored state.")
    print("Real: the broker, each station's TLS login, signatures, counters and the pinned download.")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * SIMULATED), most_files))
    names = [f"s{number:04}" for number in range(SIMULATED)]
    with PlantBroker(folder / "large", names) as broker, SimulatedPlant(broker, public, folder) as plant:
        plant.add(*names)
        quick, with_rates = listed(folder, broker, "--wait", "0"), listed(folder, broker)
        rated = sum(bool(station["health"]) for station in with_rates)
        print(f"    {rated:,} with a rate")
        off = names[:SIMULATED_OFF]
        plant.switch_off(*off)

        def come_back(command):
            if off and "Left for when they come online" in command.log():
                plant.switch_on(*off)
                off.clear()

        signing = ["--key", folder / "k.key", "--timeout", 900, *broker.options()]
        model = signed_stand_in(folder / "stand-in.rsm", key, 2)
        title = f"{SIMULATED:,} simulated, {SIMULATED_OFF} off at first"
        run(folder, title, "rollout", model, *signing, meanwhile=come_back)
        converged = set(plant.releases().values()) == {2}
        run(folder, "rollback --release 2", "rollback", "--release", 2, *signing)
        return len(quick) == rated == SIMULATED and converged and set(plant.releases().values()) == {1}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--only", choices=["processes", "simulated"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        public = write_key_pair(folder / "k.key", folder / "k.pub", None)
        key, passed = read_private_key(folder / "k.key"), []
        if options.only != "processes":
            passed.append(simulated(folder, key, public))
        if options.only != "simulated":
            passed.append(
                processes(folder, key, options.model.resolve(), list(pictures_under(options.pictures)))
            )
    print("Every target is met." if all(passed) else "A target is missed.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
