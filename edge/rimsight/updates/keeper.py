"""Holds the model that runs, and makes each change to it durable."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

from rimsight.alarms import Alarms
from rimsight.errors import ConfigError, ModelError, RimsightError, UpdateError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import printable
from rimsight.updates.keys import read_public_key, short
from rimsight.updates.probation import Probation
from rimsight.updates.settings import ModelSetup
from rimsight.updates.state import Slot, State, with_configured
from rimsight.updates.store import ModelStore, release_of
from rimsight.updates.trust import Roots, trusted_keys

_log = logging.getLogger("rimsight")
_MOST_DEATHS = 2


class Keeper:
    """Hold `lock` from reading `state` to committing one that was made from it.

    Hold `working`, taken first, from writing a file in the store until a state names it. Only a download
    needs no lock, because its thread is the one that tidies.
    """

    def __init__(self, setup: ModelSetup, alarms: Alarms) -> None:
        self.setup, self.alarms = setup, alarms
        self.store = ModelStore(setup)
        self.lock, self.working = threading.RLock(), threading.RLock()
        self.on_change: list[Callable[[], None]] = []
        self.probation = Probation(setup.updates.probation_results)
        trusted, revoked = setup.updates.trusted_keys, setup.updates.revoked_keys
        self.roots = Roots(frozenset(map(read_public_key, trusted)), frozenset(map(read_public_key, revoked)))
        self.configured_was_taught = False
        stored, self.is_saved = self.store.read_state()
        self.inspector: Inspector
        with ExitStack() as opened:
            try:
                file = opened.enter_context(self.store.configured())
            except ModelError as error:
                if stored is None:
                    raise
                _log.warning("%s", error)
                self.state = stored
            else:
                self.configured_was_taught = file.manifest.lessons is not None
                self.state = with_configured(stored, release_of(file))
            if stored and self.state != stored:
                self.is_saved = False
            self._start()

    @property
    def trusted(self) -> set[str]:
        return trusted_keys(self.state, self.roots)

    def commit(self, state: State, inspector: Inspector | None = None) -> None:
        """Raises OSError, and then changes nothing in memory."""
        state = state.but(generation=self.state.generation + 1)
        try:
            self.is_saved = self.store.save(state)
        except OSError:
            # The disk may hold either state now.
            self.is_saved = False
            raise
        self.alarms.clear("update_record")
        self._adopt(state, inspector)

    def insist(self, state: State, inspector: Inspector | None = None) -> None:
        """For a change that must happen even on a failing disk. It is saved when that works again."""
        try:
            self.commit(state, inspector)
        except OSError as error:
            self.alarms.set("update_record", f"The record of the models cannot be saved: {error}.")
            self._adopt(state, inspector)

    def roll_back(self, reason: str, state: State | None = None) -> None:
        state = state or self.state
        slots, inspector = self._first_that_runs(self.fallbacks(state))
        if inspector is None:
            raise UpdateError("There is no earlier model that can run here.")
        _log.warning("Rolling back from %s to %s. %s", state.current.model, slots[0].model, reason)
        self.insist(state.remembering(state.current.model, reason).left_for(slots, reason), inspector)

    def give_up(self, reason: str) -> bool:
        """On a model that failed its probation. Returns whether another runs now."""
        model = self.state.current.model
        try:
            self.roll_back(reason)
        except UpdateError as error:
            self.probation.begin(None)
            self.alarms.set("rolled_back", f"{model} failed, and still runs. {reason} {error}")
            return False
        self.alarms.set("rolled_back", f"{model} was rolled back. {reason}")
        return True

    def fallbacks(self, state: State) -> tuple[Slot, ...]:
        trusted = trusted_keys(state, self.roots)
        return tuple(slot for slot in state.slots[1:] if slot.key is None or slot.key in trusted)

    def note_clean_stop(self) -> None:
        with self.lock:
            if self.state.deaths or not self.is_saved:
                self.insist(self.state.but(deaths=max(self.state.deaths - 1, 0)))

    def _adopt(self, state: State, inspector: Inspector | None) -> None:
        # Saving the same state again is no news, and must not cut short the wait before a retry.
        is_news = state.but(generation=0) != self.state.but(generation=0)
        self.state = state
        if inspector:
            self.probation.begin(None if state.current.proven else inspector.model.sha256)
            self.inspector = inspector
            self._note_shortfalls(inspector)
        key = state.current.key
        self._alarm(
            "model_untrusted",
            f"The running model's key, {short(key)}, is no longer trusted."
            if key and key not in self.trusted
            else None,
        )
        for notify in self.on_change if is_news else ():
            notify()

    def _note_shortfalls(self, inspector: Inspector) -> None:
        slot, best = self.state.current, inspector.manifest.precisions[0]
        lost = slot.taught.lost if slot.taught else None
        self._alarm("lessons", lost and f"Kept, but not applied to this model: {lost}")
        is_slower = slot.key and inspector.provider == "cpu" and inspector.precision != best
        self._alarm(
            "precision",
            f"The {best} graph fails its checks here, so {inspector.precision} runs." if is_slower else None,
        )

    def _alarm(self, code: str, message: str | None) -> None:
        if message:
            self.alarms.set(code, message)
        else:
            self.alarms.clear(code)

    def _start(self) -> None:
        if not self.state.current.proven:
            deaths = self.state.deaths
            if deaths >= _MOST_DEATHS and self.give_up(f"The station died {deaths} times on its probation."):
                return
            # Counted first, since loading may be what kills the station.
            self.insist(self.state.but(deaths=deaths + 1))
        try:
            state, inspector = self._first_at_start()
        except RimsightError:
            # A mistake in the settings is no death of the model.
            if not self.state.current.proven:
                self.note_clean_stop()
            raise
        if self.is_saved and state == self.state:
            self._adopt(state, inspector)
        else:
            self.insist(state, inspector)

    def _first_at_start(self) -> tuple[State, Inspector]:
        state = self.state
        try:
            slot, inspector = self._load(state.current)
        except ModelError as error:
            slots, other = self._first_that_runs(self.fallbacks(state))
            if other is None:
                raise
            reason = printable(str(error))
            self.alarms.set(
                "model_damaged", f"{slots[0].model} runs in place of {state.current.model}. {reason}"
            )
            return state.left_for(slots, reason), other
        return state.with_current(taught=slot.taught), inspector

    def _first_that_runs(self, slots: tuple[Slot, ...]) -> tuple[tuple[Slot, ...], Inspector | None]:
        for number, slot in enumerate(slots):
            try:
                loaded, inspector = self._load(slot)
            except RimsightError as error:
                _log.warning("%s cannot run. %s", slot.model, error)
            else:
                return (loaded, *slots[number + 1 :]), inspector
        return (), None

    def _load(self, slot: Slot) -> tuple[Slot, Inspector]:
        """If only a taught copy is spoilt, its model runs, and is taught again."""
        try:
            return slot, self.store.load(slot)
        except ModelError:
            if slot.taught is None:
                raise
            return self._load(slot.model_copy(update={"taught": None}))
        except ConfigError:
            if slot.lessons == self.state.lessons:
                raise
            # Until it has its lessons. Rules only waive, so without them no bad part passes.
            return slot, self.store.load(slot, self.setup.without_rules)
