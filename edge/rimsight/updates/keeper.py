"""Holds the model that runs, and makes each change to it durable."""

import logging
import threading
from collections.abc import Callable

from rimsight.alarms import Alarms
from rimsight.errors import ModelError, UpdateError
from rimsight.inspection.inspector import Inspector
from rimsight.model.archive import open_model
from rimsight.updates.keys import read_public_key
from rimsight.updates.probation import Probation
from rimsight.updates.settings import ModelSetup
from rimsight.updates.state import Slot, State
from rimsight.updates.statements import ReleaseId
from rimsight.updates.store import ModelStore
from rimsight.updates.trust import Roots, trusted_keys

_log = logging.getLogger("rimsight")
_MOST_DEATHS = 2


class Keeper:
    """Hold `lock` from reading `state` to committing one that was made from it."""

    def __init__(self, setup: ModelSetup, alarms: Alarms) -> None:
        self.setup, self.alarms = setup, alarms
        self.store = ModelStore(setup)
        self.lock = threading.RLock()
        self.on_change: list[Callable[[], None]] = []
        self.probation = Probation(setup.updates.probation_results)
        trusted, revoked = setup.updates.trusted_keys, setup.updates.revoked_keys
        self.roots = Roots(frozenset(map(read_public_key, trusted)), frozenset(map(read_public_key, revoked)))
        self.is_saved = True
        self.inspector: Inspector
        self.state: State
        self._start(self.store.read_state())

    @property
    def trusted(self) -> set[str]:
        return trusted_keys(self.state, self.roots)

    def commit(self, state: State, inspector: Inspector | None = None) -> None:
        """Raises OSError, and then changes nothing in memory."""
        state = state.but(generation=self.state.generation + 1)
        try:
            self.store.save(state)
        except OSError:
            # The disk may hold either state now.
            self.is_saved = False
            raise
        self.is_saved = True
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
        slots, inspector = self._first_that_runs(self.fallbacks(state), [])
        if inspector is None:
            raise UpdateError("There is no earlier model that can run here.")
        _log.warning("Rolling back from %s to %s. %s", state.current.model, slots[0].model, reason)
        self.insist(state.remembering(state.current.model, reason).left_for(slots, reason), inspector)

    def fallbacks(self, state: State) -> tuple[Slot, ...]:
        trusted = trusted_keys(state, self.roots)
        return tuple(slot for slot in state.slots[1:] if slot.key is None or slot.key in trusted)

    def note_clean_stop(self) -> None:
        with self.lock:
            if self.state.deaths or not self.is_saved:
                self.insist(self.state.but(deaths=max(self.state.deaths - 1, 0)))

    def _adopt(self, state: State, inspector: Inspector | None) -> None:
        self.state = state
        if inspector:
            self.probation.begin(None if state.current.proven else inspector.model.sha256)
            self.inspector = inspector
        for notify in self.on_change:
            notify()

    def _start(self, stored: State | None) -> None:
        self.state = state = self._with_configured(stored)
        if not state.current.proven and state.deaths >= _MOST_DEATHS:
            reason = f"The station died {state.deaths} times while it was on probation."
            try:
                self.roll_back(reason)
            except UpdateError as error:
                _log.warning("%s %s", reason, error)
            else:
                self.alarms.set("rolled_back", f"{state.current.model} was rolled back. {reason}")
                return
        failures: list[Exception] = []
        if not state.current.proven:
            # Counted first, since loading may be what kills the station.
            self.insist(state := state.but(deaths=state.deaths + 1))
        slots, inspector = self._first_that_runs((state.current, *self.fallbacks(state)), failures)
        if inspector is None:
            raise failures[0]
        if slots[0].model != state.current.model:
            self.alarms.set(
                "model_damaged", f"{slots[0].model} runs in place of {state.current.model}. {failures[0]}"
            )
            state = state.left_for(slots, str(failures[0]))
        else:
            state = state.with_current(taught=slots[0].taught)
        if stored is None or (
            self.is_saved and state == self.state and state.configured == stored.configured
        ):
            self._adopt(state, inspector)
        else:
            self.insist(state, inspector)

    def _with_configured(self, stored: State | None) -> State:
        """Putting another model into station.toml is a decision made at the station, so it wins."""
        try:
            with open_model(self.setup.model) as file:
                model = ReleaseId(name=file.manifest.name, release=file.manifest.version, sha256=file.sha256)
        except ModelError as error:
            if stored is None:
                raise
            _log.warning("%s", error)
            return stored
        if stored is None:
            return State(configured=model.sha256, slots=(Slot(model=model),))
        if stored.configured == model.sha256:
            return stored
        signed = tuple(slot for slot in stored.slots if slot.key)
        return stored.but(configured=model.sha256, slots=signed, update=None).running(Slot(model=model))

    def _first_that_runs(
        self, slots: tuple[Slot, ...], failures: list[Exception]
    ) -> tuple[tuple[Slot, ...], Inspector | None]:
        """If only a taught copy is spoilt, its model runs, and is taught again."""
        for number, slot in enumerate(slots):
            for each in dict.fromkeys([slot, slot.model_copy(update={"taught": None})]):
                try:
                    return (each, *slots[number + 1 :]), self.store.load(each)
                except ModelError as error:
                    failures.append(error)
        return (), None
