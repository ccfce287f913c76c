"""Applying a station's kept lessons to a model, in a trial."""

from dataclasses import replace
from pathlib import Path

from rimsight.errors import RimsightError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import printable
from rimsight.learning.extraction import Sample
from rimsight.learning.teaching import Material, latest_confirmed, write_taught
from rimsight.model.archive import ModelFile
from rimsight.names import HARMLESS
from rimsight.updates import disk
from rimsight.updates.lessons import read_lesson
from rimsight.updates.trial import Findings, Trial


def teach_all(
    file: ModelFile, inspector: Inspector, trial: Trial, findings: Findings
) -> tuple[bool, list[tuple[str, Path]]]:
    """Whether `trial.taught` was written, and the confirmed rejects. Only a new lesson has to fit."""

    def leave_out(name: str, error: RimsightError) -> None:
        if name == trial.new_lesson or disk.is_to_blame(error):
            raise error
        findings.lost_lessons.append(printable(f"Lesson {name}: {error}"))

    lessons: dict[str, Material] = {}
    for name in trial.lessons:
        try:
            lessons[name] = read_lesson(trial.setup.lessons_dir / name, name == trial.new_lesson)
        except RimsightError as error:
            leave_out(name, error)
    # A trial judges with the station's own settings, under which another camera's picture says nothing.
    rejects = [
        (sample.name, sample.path)
        for sample in latest_confirmed(lessons.values())
        if sample.label != HARMLESS and not sample.optics
    ]
    if not lessons:
        return False, rejects
    names = list(lessons)
    usable = [
        lesson if name == trial.new_lesson else _where_found(inspector, lesson)
        for name, lesson in lessons.items()
    ]
    try:
        findings.learnt = write_taught(
            file, usable, trial.setup.inspection, trial.taught, lambda at, error: leave_out(names[at], error)
        )
    except RimsightError as error:
        if trial.new_lesson or disk.is_to_blame(error):
            raise
        findings.lost_lessons.append(printable(str(error)))
        return False, rejects
    return True, rejects


def _where_found(inspector: Inspector, lesson: Material) -> Material:
    """A name cannot be taught on a frame in which this model finds no defect."""
    if inspector.manifest.detector is None:
        return lesson

    def found(samples: list[Sample]) -> list[Sample]:
        # Read here, or a failing disk would look like a frame with no defect.
        return [
            sample for sample in samples if sample.spot or inspector.inspect(sample.path.read_bytes()).defects
        ]

    return replace(lesson, confirmed=found(lesson.confirmed), followers=found(lesson.followers))
