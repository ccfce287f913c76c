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

from rimsight.errors import ModelError, RimsightError, UpdateError
from rimsight.updates import disk
from rimsight.updates.settings import ModelSetup
from rimsight.updates.shadow import Opinion
from rimsight.updates.state import Slot, Taught
from rimsight.updates.statements import ReleaseId
from rimsight.updates.store import ModelStore

_POLL_SECONDS = 0.1
# These come from outside: a stop of the whole service, or a machine that is out of memory.
_NOT_THE_MODELS_FAULT = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)


@dataclass(frozen=True)
class Trial:
    setup: ModelSetup
    file: Path
    model: ReleaseId
    lessons: tuple[str, ...]
    taught: Path  # where the model goes with its lessons applied
    new_lesson: str | None = None
    pictures: tuple[bytes, ...] = ()


class Miss(BaseModel):
    """A confirmed reject that the model does not fail."""

    name: str
    path: Path
    is_waived: bool


class Findings(BaseModel):
    unfit: str | None = None  # why the model cannot run here
    misfit: str | None = None  # why it cannot with these settings, or cannot take the new lesson
    trouble: str | None = None  # how the disk failed
    taught_sha256: str | None = None
    lost_lessons: list[str] = []
    learnt: list[str] = []  # from the new lesson
    misses: list[Miss] = []
    opinions: list[Opinion] = []


class InterruptedTrialError(RimsightError):
    """It says nothing about the model, and may be run again."""


def tried(
    store: ModelStore,
    slot: Slot,
    lessons: tuple[str, ...],
    cancelled: Callable[[], bool],
    new_lesson: str | None = None,
    pictures: tuple[bytes, ...] = (),
) -> tuple[Slot, Findings]:
    """The slot with its lessons applied. Raises ModelError only for a fault of the model itself."""
    draft = store.draft("taught")
    trial = Trial(store.setup, store.released_file(slot), slot.model, lessons, draft, new_lesson, pictures)
    findings = in_own_process(trial, cancelled)
    if findings.unfit:
        raise ModelError(findings.unfit)
    if findings.misfit:
        raise UpdateError(findings.misfit)
    if findings.trouble:
        raise OSError(findings.trouble)
    taught = None
    if sha256 := findings.taught_sha256:
        disk.put_in_place(draft, store.file(sha256))
        taught = Taught(sha256=sha256, lessons=lessons, lost=next(iter(findings.lost_lessons), None))
    return slot.model_copy(update={"taught": taught}), findings


def in_own_process(trial: Trial, cancelled: Callable[[], bool]) -> Findings:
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
    # Python's own status of 1 means that it could not start: the model's exceptions come back as findings.
    if answer is None or child.returncode == 1 or -child.returncode in _NOT_THE_MODELS_FAULT:
        raise InterruptedTrialError("Its checks were interrupted.")
    if child.returncode or not answer:
        raise ModelError(f"It crashed in its checks, with status {child.returncode}.")
    return Findings.model_validate_json(answer)
