"""The quick half of an update: orders, local commands, probation and the report."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import RimsightError, UpdateError
from rimsight.inspection.look import Look
from rimsight.updates import disk
from rimsight.updates.download import require_room
from rimsight.updates.gate import HOLD_SWITCH
from rimsight.updates.installer import Installer
from rimsight.updates.keeper import Keeper
from rimsight.updates.offers import offered, withdrawn
from rimsight.updates.report import Progress, RefusedOrder, UpdateReport
from rimsight.updates.settings import ModelSetup
from rimsight.updates.shadow import RecentFrames
from rimsight.updates.signed_model import verify_model
from rimsight.updates.state import Update
from rimsight.updates.statements import KeyChange, Pointer
from rimsight.updates.trust import accept_order, check_release, with_key_change
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_TICK_SECONDS = 1.0
_BY_ORDER = "It was rolled back by a signed order."


class Updater:
    """`run` has a thread of its own. Any thread may call the rest."""

    def __init__(self, setup: ModelSetup, alarms: Alarms) -> None:
        self.keeper = Keeper(setup, alarms)
        self._recent = RecentFrames()
        self.installer = Installer(self.keeper, self._recent)
        self._key_orders: deque[bytes] = deque(maxlen=limits.KEY_ORDERS)
        self._model_orders: deque[bytes] = deque(maxlen=limits.KEY_ORDERS)
        self._refused: RefusedOrder | None = None
        self._last_model_order: bytes | None = None
        self._wakeup = Wakeup()
        self._stopping = False

    def hear_keys(self, payload: bytes) -> None:
        """A line for each change so far, since a station that was off needs them all."""
        lines = payload.split(b"\n", limits.KEY_ORDERS)[: limits.KEY_ORDERS]
        self._key_orders.extend(line[: limits.SIGNED_BYTES + 1] for line in lines if line)
        self._wakeup.set()

    def hear_order(self, payload: bytes) -> None:
        self._model_orders.append(payload[: limits.SIGNED_BYTES + 1])
        self._wakeup.set()

    def observe(self, looks: Iterable[Look], is_plain: bool = True) -> None:
        """Those that the station's own model gave. `is_plain`: with no camera's or recipe's settings."""
        probation = self.keeper.probation
        for look in looks:
            probation.count(look.result)
            if self.keeper.roots.trusted:
                self._recent.add(look, is_plain)
        if not self.keeper.state.current.proven and (probation.is_passed or probation.failure):
            self._wakeup.set()

    def stop(self) -> None:
        self._stopping = True
        self._wakeup.set()

    def run(self) -> None:
        while not self._stopping:
            self.step()
            self._wakeup.wait(_TICK_SECONDS)

    def step(self) -> None:
        keeper = self.keeper
        with keeper.lock:
            with suppress(OSError):
                self._consider_orders()
            state = keeper.state
            if failure := keeper.probation.failure:
                keeper.give_up(failure)
            elif not state.current.proven and keeper.probation.is_passed:
                if state.update and state.update.phase == "probation":
                    state = state.with_update(phase="installed")
                keeper.insist(state.with_current(proven=True).but(deaths=0))
            elif not keeper.is_saved:
                keeper.insist(state)

    def _consider_orders(self) -> None:
        known = self.keeper.trusted
        self._work_off(self._key_orders)
        if self.keeper.trusted - known and self._last_model_order and not self._model_orders:
            # It may have overtaken the key that signed it.
            self._model_orders.appendleft(self._last_model_order)
        self._work_off(self._model_orders)

    def _work_off(self, orders: deque[bytes]) -> None:
        while orders:
            signed = orders.popleft()
            if orders is self._model_orders:
                self._last_model_order = signed
            try:
                self._consider(signed, is_history=orders is self._key_orders and bool(orders))
            except OSError:
                # It is tried again until the disk works.
                orders.appendleft(signed)
                raise

    def _consider(self, signed: bytes, is_history: bool) -> None:
        keeper = self.keeper
        try:
            accepted = accept_order(signed, keeper.setup.station, keeper.state, keeper.roots)
            if accepted is None:
                return
            order, key, state = accepted
            if isinstance(order, KeyChange):
                keeper.commit(with_key_change(state, order, key, keeper.roots))
            elif isinstance(order, Pointer):
                update = Update(model=order.model, key=key, phase="fetching", pointer=order)
                keeper.commit(offered(state, update, keeper.trusted))
            elif order.model == state.current.model:
                keeper.roll_back(_BY_ORDER, state)
            else:
                keeper.commit(withdrawn(state, order.model, _BY_ORDER))
            self._refused = None
        except RimsightError as error:
            if not is_history:
                _log.warning("Refused an order. %s", error)
                self._refused = RefusedOrder(sha256=hashlib.sha256(signed).hexdigest(), reason=str(error))

    def install(self, source: IO[bytes], length: int) -> None:
        keeper, store = self.keeper, self.keeper.store
        if not keeper.roots.trusted:
            raise UpdateError("Updates are off. Put a public key into updates.trusted_keys in station.toml.")
        if length > limits.MODEL_BYTES:
            raise UpdateError(f"The file is over the limit of {limits.MODEL_BYTES // limits.MIB} MiB.")
        with keeper.working:
            draft = store.draft("local")
            require_room(store.folder, length)
            try:
                with draft.open("wb") as copy:
                    while copy.tell() < length and (chunk := source.read(limits.MIB)):
                        copy.write(chunk)
                signed = verify_model(draft, keeper.trusted)
                if signed.id != keeper.state.current.model:
                    check_release(signed.id, keeper.state, keeper.trusted)
                disk.put_in_place(draft, store.file(signed.id.sha256))
            finally:
                draft.unlink(missing_ok=True)
            with keeper.lock:
                update = Update(model=signed.id, key=signed.key, phase="checking")
                keeper.commit(offered(keeper.state, update, keeper.trusted))
                keeper.alarms.clear("update_waiting")

    def roll_back(self) -> None:
        with self.keeper.lock:
            self.keeper.roll_back("It was rolled back by hand.")

    def hold(self, on: bool) -> None:
        with self.keeper.lock:
            state = self.keeper.state.but(hold=on)
            if not on and state.update and state.update.detail == HOLD_SWITCH:
                state = state.with_update(phase="checking", detail="")
            self.keeper.commit(state)

    def approve(self) -> None:
        with self.keeper.lock:
            state = self.keeper.state
            if state.update is None or state.update.phase not in ("checking", "held"):
                raise UpdateError("No update is waiting for approval.")
            approved = state.update.approved or state.update.phase == "held"
            self.keeper.commit(
                state.with_update(phase="checking", detail="", hurried=True, approved=approved)
            )

    def report(self) -> UpdateReport:
        keeper = self.keeper
        state, progress = keeper.state, None
        if update := state.update:
            waiting = keeper.alarms.active().get("update_waiting") if update.is_open else None
            progress = Progress(
                model=update.model, phase=update.phase, detail=waiting or update.detail, shadow=update.shadow
            )
        return UpdateReport(
            running=state.current.model,
            previous=next((slot.model for slot in keeper.fallbacks(state)), None),
            on_probation=not state.current.proven,
            hold=state.hold,
            lessons=len(state.lessons),
            update=progress,
            refused_order=self._refused,
            before=keeper.probation.before,
            since=keeper.probation.since,
            counters=state.counters,
            trusted_keys=sorted(keeper.trusted),
        )
