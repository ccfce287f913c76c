"""Timing several contenders in one run."""

import os
import subprocess
import sys
import time

import numpy as np

from rimsight.inspection.runtime import usable_cores


def seconds_to_run(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rimsight", *map(str, arguments)], check=True, capture_output=True)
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


def openvino_int8(model, calibration):
    """A torch model as OpenVINO runs it best: quantised by NNCF and compiled for latency."""
    # Their telemetry stays off where these are set.
    os.environ.update(CI="true", NNCF_CI="1")
    import nncf
    import openvino

    converted = openvino.convert_model(model, example_input=calibration[0], input=list(calibration[0].shape))
    quantised = nncf.quantize(converted, nncf.Dataset(calibration), subset_size=len(calibration))
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": usable_cores()}
    return openvino.compile_model(quantised, "CPU", settings).create_infer_request().infer
