"""The other side of a trial: golden images, lessons, confirmed rejects and recent frames."""

import os
import pickle
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

from rimsight.errors import ConfigError, ModelError, RimsightError
from rimsight.inspection.inspector import Inspector, is_fault
from rimsight.learning.extraction import Sample
from rimsight.learning.teaching import Material, write_taught
from rimsight.model.archive import ModelFile, open_model
from rimsight.updates.lessons import read_lesson
from rimsight.updates.shadow import Opinion
from rimsight.updates.trial import Findings, Trial


def try_model(trial: Trial) -> Findings:
    findings, setup = Findings(), trial.setup
    # A rule may name a class that only a lesson adds.
    without_rules = setup.inspection.model_copy(update={"rules": ()})
    with open_model(trial.model, trial.sha256) as file:
        inspector = Inspector(file, setup.provider, 1, without_rules)
        lessons = {}
        for name in trial.lessons:
            try:
                lessons[name] = read_lesson(setup.lessons_dir / name, name == trial.new_lesson)
            except RimsightError as error:
                findings.lost_lessons.append(str(error))
        findable = {
            name: _where_found(inspector, lesson, name == trial.new_lesson)
            for name, lesson in lessons.items()
        }
        is_taught = _teach(file, findable, trial, findings)
    if is_taught or setup.inspection.rules:
        inspector = Inspector.load(
            trial.taught if is_taught else trial.model, setup.provider, 1, setup.inspection
        )
        findings.taught_sha256 = inspector.model.sha256 if is_taught else None
    for sample in (sample for lesson in lessons.values() for sample in lesson.confirmed):
        result = inspector.inspect(sample.path)
        # A rule of the plant's own may waive it.
        if not result.defects:
            findings.passed_rejects.append(sample.name)
    for picture in trial.pictures:
        if is_fault(result := inspector.inspect(picture)):
            raise ModelError(f"On a recent frame, {result.error}.")
        findings.opinions.append(Opinion.of(result))
    return findings


def _where_found(inspector: Inspector, lesson: Material, is_new: bool) -> Material:
    """A name cannot be taught on a frame in which this model finds no defect."""
    if is_new or inspector.manifest.detector is None:
        return lesson

    def found(samples: list[Sample]) -> list[Sample]:
        return [sample for sample in samples if inspector.inspect(sample.path).defects]

    return replace(lesson, confirmed=found(lesson.confirmed), followers=found(lesson.followers))


def _teach(file: ModelFile, lessons: dict[str, Material], trial: Trial, findings: Findings) -> bool:
    names = list(lessons)

    def note(number: int, error: RimsightError) -> None:
        if names[number] == trial.new_lesson:
            raise error
        findings.lost_lessons.append(f"Lesson {names[number]}: {error}")

    try:
        if lessons:
            write_taught(file, list(lessons.values()), trial.setup.inspection, trial.taught, note)
    except RimsightError as error:
        if trial.new_lesson:
            raise
        findings.lost_lessons.append(str(error))
        return False
    return bool(lessons)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    os.nice(10)
    # The first to go if memory runs out.
    Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    # A library that prints must not spoil the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        findings = try_model(pickle.load(sys.stdin.buffer))
    except (OSError, ConfigError) as error:
        findings = Findings(trouble=str(error))
    except RimsightError as error:
        findings = Findings(**{"trouble" if isinstance(error.__cause__, OSError) else "unfit": str(error)})
    with answer:
        answer.write(findings.model_dump_json())


if __name__ == "__main__":
    main()
