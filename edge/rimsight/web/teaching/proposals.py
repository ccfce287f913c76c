"""A change to the lessons: rehearsed on the kept pictures first, and applied only when a person agrees."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Literal

from rimsight import limits
from rimsight.errors import ConfigError, RimsightError, UpdateError
from rimsight.history.replay import Change, InspectorFor, replay
from rimsight.history.search import Search
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Result
from rimsight.learning.teaching import Material
from rimsight.updates import lesson_folders
from rimsight.updates.lessons import write_lesson
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Site

_log = logging.getLogger("rimsight")
_LABELS_SEARCHED = 100


@dataclass
class Proposal:
    summary: str
    undoes: str | None
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    stage: Literal["rehearsing", "ready", "applying", "done", "failed"] = "rehearsing"
    error: str = ""
    learnt: list[str] = field(default_factory=list)
    judged: int = 0
    changes: list[Change] = field(default_factory=list)
    missed_rejects: list[str] = field(default_factory=list)  # confirmed in earlier lessons

    @property
    def is_busy(self) -> bool:
        return self.stage in ("rehearsing", "applying")

    @property
    def new_passes(self) -> list[Change]:
        return [c for c in self.changes if c.after.verdict == "pass" != c.before.verdict]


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
        self._rehearsed_with, running = self._basis(), self._keeper.inspector
        lessons = tuple(each for each in self._keeper.state.lessons if each != proposal.undoes)
        if material:
            folder = self._held.enter_context(lesson_folders.new_folder(self._site.config.lessons_dir))
            self._lesson, lessons = folder.name, (*lessons, folder.name)
            write_lesson(folder, material)
        taught, findings = self._teacher.rehearse(lessons, self._lesson)
        proposal.learnt = findings.learnt if material else []
        proposal.missed_rejects = [
            miss.name for miss in findings.misses if _fails(running, miss.path.read_bytes())
        ]

        state_dir = self._site.config.state_dir
        results = {result.seq: result for result in islice(self._with_defects(), limits.PREVIEWED_PARTS)}
        after = replay(state_dir, results.values(), self._judges(taught))
        # What earlier lessons or another model would change is not this lesson's doing.
        anyway = replay(state_dir, (results[change.seq] for change in after.changes), self._judges(running))
        already = {change.seq: change.after for change in anyway.changes}
        proposal.changes = [change for change in after.changes if already.get(change.seq) != change.after]
        proposal.judged, proposal.stage = after.judged, "ready"

    def _with_defects(self) -> Iterator[Result]:
        """Newest first. A lesson changes names, so no other part's verdict can change."""
        count = limits.PREVIEWED_PARTS
        with self._site.history() as history:
            found = history.newest(Search(verdicts=("fail",)), count)
            for label, _ in history.labels(Search(verdicts=("pass",))).most_common(_LABELS_SEARCHED):
                found += history.newest(Search(verdicts=("pass",), label=label), count // 10)
        yield from sorted({result.seq: result for result in found}.values(), key=lambda r: -(r.seq or 0))

    def _judges(self, inspector: Inspector) -> InspectorFor:
        recipes = self._site.station.recipes

        @cache
        def judge(recipe: str | None, camera: str) -> Inspector:
            if not (view := recipes.settings(recipe, camera)):
                raise ConfigError("Its recipe or camera is gone.")
            return (recipes.model_of(view) if view.model else inspector).with_settings(view.inspection)

        return judge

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


def _fails(inspector: Inspector, picture: bytes) -> bool:
    return inspector.inspect(picture).verdict == "fail"
