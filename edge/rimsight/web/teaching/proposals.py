"""A change to the lessons: rehearsed on the kept pictures first, and applied only when a person agrees."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rimsight.errors import DataError, RimsightError, UpdateError
from rimsight.learning.teaching import Material
from rimsight.updates import lesson_folders
from rimsight.updates.lessons import read_lesson, write_lesson
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Site
from rimsight.web.teaching.preview import Preview, preview, refuse_orphaned_rules

_log = logging.getLogger("rimsight")


@dataclass
class Proposal:
    summary: str
    undoes: str | None
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    stage: Literal["rehearsing", "ready", "applying", "done", "failed"] = "rehearsing"
    error: str = ""
    learnt: list[str] = field(default_factory=list)
    preview: Preview = field(default_factory=Preview)
    missed_rejects: list[str] = field(default_factory=list)  # confirmed in earlier lessons

    @property
    def is_busy(self) -> bool:
        return self.stage in ("rehearsing", "applying")


class Proposals:
    """There is one at a time. The station inspects on while it is rehearsed and applied."""

    def __init__(self, site: Site) -> None:
        self._site, self._keeper, self._teacher = site, site.keeper, site.station.updater.installer.teacher
        self._lock = threading.Lock()
        self.current: Proposal | None = None
        self._held = ExitStack()  # keeps the new lesson's folder from being tidied away
        self._lesson: str | None = None
        self._rehearsed_with: object = None

    def propose(self, summary: str, material: Material | None = None, undoes: str | None = None) -> None:
        with self._lock:
            if self.current and self.current.is_busy:
                raise RefusalError(
                    409, "The station is still working on another lesson. Try again in a moment."
                )
            self._drop()
            self.current = proposal = Proposal(summary, undoes)
            self._start(proposal, lambda: self._rehearse(proposal, material))

    def ready(self, proposal_id: str) -> Proposal:
        proposal = self.current
        if not proposal or proposal.id != proposal_id or proposal.stage != "ready":
            raise RefusalError(409, "That lesson has been applied, discarded or replaced by another.")
        return proposal

    def apply(self, proposal_id: str, on_failure: Callable[[str], None]) -> None:
        with self._lock:
            proposal = self.ready(proposal_id)
            proposal.stage = "applying"
            self._start(proposal, lambda: self._apply(proposal), on_failure)

    def discard(self, proposal_id: str) -> None:
        with self._lock:
            if self.current and self.current.id == proposal_id and not self.current.is_busy:
                self._drop()
                self.current = None

    def _start(
        self, proposal: Proposal, work: Callable[[], None], on_failure: Callable[[str], None] | None = None
    ) -> None:
        def attempt() -> None:
            try:
                work()
            except Exception as error:
                if not isinstance(error, RimsightError | OSError):
                    _log.exception("A lesson failed")
                self._drop()
                proposal.error, proposal.stage = str(error), "failed"
                if on_failure:
                    on_failure(proposal.error)

        threading.Thread(target=attempt, name="lesson", daemon=True).start()

    def _drop(self) -> None:
        self._held.close()
        if self._lesson and self._lesson not in self._keeper.state.lessons and self._keeper.is_saved:
            lesson_folders.discard(self._site.config.lessons_dir / self._lesson)
        self._lesson = None

    def _basis(self) -> object:
        state = self._keeper.state
        return state.current.model, state.lessons, self._site.station.recipes.drawings

    def _rehearse(self, proposal: Proposal, material: Material | None) -> None:
        if material:
            folder = self._held.enter_context(lesson_folders.new_folder(self._site.config.lessons_dir))
            self._lesson = folder.name
            _write_every_picture(folder, material)
        with self._keeper.working:
            # Just after a rollback, what the model has yet to learn would count as this lesson's doing.
            self._teacher.catch_up()
            self._rehearsed_with, running = self._basis(), self._keeper.inspector
            kept = tuple(each for each in self._keeper.state.lessons if each != proposal.undoes)
            taught, findings = self._teacher.rehearse(
                (*kept, self._lesson) if self._lesson else kept, self._lesson
            )
        refuse_orphaned_rules(self._site, running, taught)
        proposal.learnt = (findings.learnt if material else []) + findings.lost_lessons
        proposal.missed_rejects = [
            miss.name for miss in findings.misses if running.inspect(miss.path.read_bytes()).verdict == "fail"
        ]
        proposal.preview, proposal.stage = preview(self._site, running, taught), "ready"

    def _apply(self, proposal: Proposal) -> None:
        with self._keeper.working:
            if self._basis() != self._rehearsed_with:
                raise UpdateError(
                    "The model, its lessons or its regions changed after the preview. Start again."
                )
            if proposal.undoes:
                self._teacher.forget(proposal.undoes)
            elif self._lesson:
                self._teacher.teach(self._lesson)
        self._drop()
        proposal.stage = "done"


def _write_every_picture(folder: Path, material: Material) -> None:
    """Writing leaves out a picture that cannot be read, and the summary has counted it."""
    write_lesson(folder, material)
    if len(read_lesson(folder, is_new=True).confirmed) < len(material.confirmed):
        raise DataError("One of the pictures is no longer kept. Go back and reload the page.")
