"""Timing several contenders in one run."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DEFAULT_CACHE = Path(tempfile.gettempdir(), "rimsight-benchmarks")


def seconds_to_run(*arguments):
    started = time.perf_counter()
    ended = subprocess.run([sys.executable, "-m", "rimsight", *map(str, arguments)], capture_output=True)
    assert ended.returncode == 0, (ended.stdout[-2000:] + ended.stderr[-2000:]).decode()
    return time.perf_counter() - started


def interleaved_ms(contenders, inputs, rounds=5, seconds=1.0):
    """Mean milliseconds a call, as the median over rounds. Taking turns evens out drift."""
    means = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(0.3)  # lets the last contender's threads stop spinning
            call(inputs[0])
            started, count = time.perf_counter(), 0
            while time.perf_counter() - started < seconds:
                call(inputs[count % len(inputs)])
                count += 1
            means[name].append((time.perf_counter() - started) / count * 1000)
    return {name: float(np.median(values)) for name, values in means.items()}


def trained(model, command, source, *options):
    """Kept for the next run."""
    if not model.exists():
        model.parent.mkdir(parents=True, exist_ok=True)
        seconds = seconds_to_run(command, source, "--out", model, *options)
        print(f"{model.stem}: trained in {seconds:.0f} s", flush=True)
    return model
