"""The other side of a trial: golden images, lessons, confirmed rejects and recent frames."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from rimsight.errors import ModelError, RimsightError
from rimsight.inspection.inspector import Inspector, is_fault
from rimsight.inspection.result import Result, printable
from rimsight.model.archive import open_model
from rimsight.updates import disk
from rimsight.updates.shadow import Opinion
from rimsight.updates.store import release_of
from rimsight.updates.trial import Findings, Miss, Trial


def findings_of(trial: Trial) -> Findings:
    try:
        return _try_model(trial)
    except Exception as error:  # a malformed graph or array can raise anything
        text = printable(
            str(error) if isinstance(error, RimsightError | OSError) else f"It raised {error!r}."
        )
        if disk.is_to_blame(error):
            return Findings(trouble=text)
        if isinstance(error, RimsightError) and not isinstance(error, ModelError):
            return Findings(misfit=text)
        return Findings(unfit=text)


def _try_model(trial: Trial) -> Findings:
    findings, setup = Findings(), trial.setup
    rejects: list[tuple[str, Path]] = []
    with open_model(trial.file, trial.model.sha256) as file:
        if release_of(file) != trial.model:
            raise ModelError(f"Its manifest does not say {trial.model}, so its Results would mislead.")
        inspector = Inspector(file, setup.provider, 1, setup.without_rules)
        is_taught = False
        if trial.lessons:
            # Most stations have none, and are spared the time that these imports take.
            from rimsight.updates.reteaching import teach_all

            is_taught, rejects = teach_all(file, inspector, trial, findings)
    if is_taught or setup.inspection.rules:
        inspector = Inspector.load(
            trial.taught if is_taught else trial.file, setup.provider, 1, setup.inspection
        )
        findings.taught_sha256 = inspector.model.sha256 if is_taught else None
    for name, path in rejects:
        result = _without_fault(inspector.inspect(path.read_bytes()), "a confirmed reject")
        if result.verdict != "fail":
            is_waived = result.verdict != "error" and bool(result.defects)
            findings.misses.append(Miss(name=name, path=path, is_waived=is_waived))
    for picture in trial.pictures:
        findings.opinions.append(Opinion.of(_without_fault(inspector.inspect(picture), "a recent frame")))
    return findings


def _without_fault(result: Result, picture: str) -> Result:
    if is_fault(result):
        raise ModelError(f"On {picture}, {result.error}.")
    return result


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    os.nice(10)
    # The first to go if memory runs out.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    # A library that prints must not spoil the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with answer:
        answer.write(findings_of(pickle.load(sys.stdin.buffer)).model_dump_json())


if __name__ == "__main__":
    main()
