"""Keeps the running model taught with all of the station's lessons."""

from collections.abc import Callable

from rimsight.errors import RimsightError, UpdateError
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
        return state.current.lessons != state.lessons and self._hopeless != (state.current, state.lessons)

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

    def _apply(self, lessons: tuple[str, ...], new: str | None) -> Findings:
        keeper = self._keeper
        current = keeper.state.current

        def overtaken() -> bool:
            return self._is_stopping() or keeper.state.current.model != current.model

        slot, findings = tried(keeper.store, current, lessons, overtaken, new)
        if slot.taught is None:
            raise UpdateError(findings.lost_lessons[0] if findings.lost_lessons else "None is left.")
        inspector = keeper.store.load(slot)
        with keeper.lock:
            if overtaken():
                raise InterruptedTrialError("The model changed while it was being taught.")
            keeper.commit(keeper.state.with_current(taught=slot.taught).but(lessons=lessons), inspector)
        return findings
