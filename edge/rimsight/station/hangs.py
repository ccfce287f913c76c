"""Notices an inspection that never ends."""

import logging
import os

from rimsight.alarms import Alarms
from rimsight.station.workers import Busy
from rimsight.updates.keeper import Keeper

_log = logging.getLogger("rimsight")


class HangWatch:
    """Ticks are counted, not timed, so that a suspended PC does not look like a hung model."""

    def __init__(self, keeper: Keeper, alarms: Alarms, tick_seconds: float) -> None:
        self._keeper, self._alarms, self._tick_seconds = keeper, alarms, tick_seconds
        self._busy: Busy | None = None
        self._ticks = 0

    def is_moving(self, busy: Busy | None) -> bool:
        """Call it at each tick, with the oldest inspection in hand. A hang on probation ends the process."""
        self._ticks = self._ticks + 1 if busy and busy is self._busy else 0
        self._busy, keeper = busy, self._keeper
        seconds = keeper.setup.updates.hang_seconds
        if busy is None or self._ticks * self._tick_seconds <= seconds:
            self._alarms.clear("inspection_hangs")
            return True
        with keeper.lock:
            is_running = busy.model == keeper.inspector.model
            if is_running and keeper.state.current.proven:
                self._alarms.set("inspection_hangs", f"An inspection has taken over {seconds:g} s.")
                return False
            # A model that was replaced while it hung still blocks the line, but its successor is blameless.
            if is_running:
                keeper.give_up(f"On probation, it gave no result for {seconds:g} s.")
            keeper.note_clean_stop()
            _log.error("Stopping, because an inspection hangs. Its part gets a result at the next start.")
            # Nothing else ends a thread that is stuck in native code.
            os._exit(1)
