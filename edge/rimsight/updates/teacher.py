"""Keeps the running model taught with all of the station's lessons."""

from collections.abc import Callable
from contextlib import suppress

from rimsight.errors import RimsightError, UpdateError
from rimsight.inspection.inspector import Inspector
from rimsight.updates import lesson_folders
from rimsight.updates.keeper import Keeper
from rimsight.updates.state import Slot
from rimsight.updates.trial import Findings, InterruptedTrialError, tried


class Teacher:
    def __init__(self, keeper: Keeper, is_stopping: Callable[[], bool]) -> None:
        self._keeper, self._is_stopping = keeper, is_stopping
        self._hopeless: tuple[Slot, tuple[str, ...]] | None = None

    @property
    def is_behind(self) -> bool:
        """After a rollback or a change in station.toml, the model may lack some lessons."""
        state = self._keeper.state
        return state.lacks_lessons and self._hopeless != (state.current, state.lessons)

    def teach(self, lesson: str) -> list[str]:
        """Applies a new lesson, and says what was learnt. One that cannot be applied is removed."""
        keeper = self._keeper
        with keeper.working:
            if lesson in keeper.state.lessons:
                raise UpdateError("The station already has that lesson.")
            try:
                return self._apply((*keeper.state.lessons, lesson), lesson).learnt
            except RimsightError:
                lesson_folders.discard(keeper.setup.lessons_dir / lesson)
                raise

    def catch_up(self) -> None:
        keeper = self._keeper
        with keeper.working:
            if not self.is_behind:
                return
            state = keeper.state
            try:
                self._apply(state.lessons, None)
            except InterruptedTrialError:
                raise
            except RimsightError as error:
                keeper.alarms.set("lessons", f"The station's lessons were not applied. {error}")
                self._hopeless = (state.current, state.lessons)

    def forget(self, lesson: str) -> None:
        """Its pictures stay on disk, since they may be the only copies."""
        with self._keeper.working:
            lessons = self._keeper.state.lessons
            if lesson not in lessons:
                raise UpdateError("The station does not have that lesson.")
            self._apply(tuple(each for each in lessons if each != lesson), None)

    def rehearse(self, lessons: tuple[str, ...], new: str | None) -> tuple[Inspector, Findings]:
        """The running model as it would be with these lessons. Nothing changes."""
        keeper = self._keeper
        with keeper.working:
            slot, findings = self._taught(keeper.state.current, lessons, new)
            try:
                return keeper.store.load(slot), findings
            finally:
                in_use = {each.taught.sha256 for each in keeper.state.slots if each.taught}
                if slot.taught and slot.taught.sha256 not in in_use and keeper.is_saved:
                    keeper.store.running_file(slot).unlink(missing_ok=True)

    def _apply(self, lessons: tuple[str, ...], new: str | None) -> Findings:
        keeper = self._keeper
        slot, findings = self._taught(keeper.state.current, lessons, new)
        if slot.taught is None and lessons == keeper.state.lessons != ():
            raise UpdateError(next(iter(findings.lost_lessons), "None is left."))
        inspector = keeper.store.load(slot)
        with keeper.lock:
            if self._is_overtaken(slot):
                raise InterruptedTrialError("The model changed while it was being taught.")
            # A rollback must not bring back a lesson that was undone.
            earlier = [
                each if set(each.lessons) <= set(lessons) else each.model_copy(update={"taught": None})
                for each in keeper.state.slots[1:]
            ]
            state = keeper.state.with_current(taught=slot.taught)
            keeper.commit(state.but(slots=(state.current, *earlier), lessons=lessons), inspector)
        return findings

    def _taught(self, current: Slot, lessons: tuple[str, ...], new: str | None) -> tuple[Slot, Findings]:
        store = self._keeper.store
        try:
            return tried(store, current, lessons, lambda: self._is_overtaken(current), new)
        except (RimsightError, OSError):
            # A refusal changes no state, so no tidying would follow it.
            with suppress(OSError):
                store.draft("taught").unlink(missing_ok=True)
            raise

    def _is_overtaken(self, slot: Slot) -> bool:
        return self._is_stopping() or self._keeper.state.current.model != slot.model
