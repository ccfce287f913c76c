"""Trying a model in a process of its own, where a crash or a hang cannot take the station down."""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from rimsight.errors import ModelError, RimsightError
from rimsight.updates.settings import ModelSetup
from rimsight.updates.shadow import Opinion

_POLL_SECONDS = 0.1
# These come from outside: a stop of the whole service, or a machine that is out of memory.
_NOT_THE_MODELS_FAULT = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)


@dataclass(frozen=True)
class Trial:
    setup: ModelSetup
    model: Path
    sha256: str
    lessons: tuple[str, ...]
    taught: Path  # where the model goes with its lessons applied
    new_lesson: str | None = None
    pictures: tuple[bytes, ...] = ()


class Findings(BaseModel):
    unfit: str | None = None  # why the model cannot run here
    trouble: str | None = None  # why the trial could not be finished; no fault of the model
    taught_sha256: str | None = None
    lost_lessons: list[str] = []
    passed_rejects: list[str] = []
    opinions: list[Opinion] = []


class InterruptedTrialError(RimsightError):
    """It says nothing about the model, and may be run again."""


def run_trial(trial: Trial, cancelled: Callable[[], bool]) -> Findings:
    """Raises ModelError if the model crashes, hangs or does not start."""
    seconds = trial.setup.updates.check_seconds
    deadline = time.monotonic() + seconds
    # -P keeps the working folder off the import path. BLAS's threads would spin against the inspection.
    command = [sys.executable, "-P", "-m", "rimsight.updates.trial_process", str(os.getpid())]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with os.fdopen(os.memfd_create("trial"), "w+b") as request:
        # Only this process's own objects are pickled, and the answer comes back as JSON.
        pickle.dump(trial, request)
        request.seek(0)
        child = subprocess.Popen(command, stdin=request, stdout=subprocess.PIPE, env=environment)
    with child:
        answer = None
        while answer is None and not cancelled() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                answer = child.communicate(timeout=_POLL_SECONDS)[0]
        child.kill()
    if answer is None and not cancelled():
        raise ModelError(f"It did not finish its checks within {seconds:g} s (updates.check_seconds).")
    if answer is None or -child.returncode in _NOT_THE_MODELS_FAULT:
        raise InterruptedTrialError("Its checks were interrupted.")
    if child.returncode:
        raise ModelError(f"It crashed in its checks, with status {child.returncode}.")
    findings = Findings.model_validate_json(answer)
    if findings.unfit:
        raise ModelError(findings.unfit)
    if findings.trouble:
        raise InterruptedTrialError(findings.trouble)
    return findings
