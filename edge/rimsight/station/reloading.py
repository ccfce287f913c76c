"""SIGHUP: the station starts anew under the same process id, unless the new settings would not let it."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.errors import RimsightError
from rimsight.station.config import load_config
from rimsight.station.notify import notify
from rimsight.station.preflight import check_start

_log = logging.getLogger("rimsight")


class Reloader:
    def __init__(self, config_file: Path) -> None:
        self._config_file = config_file
        self._is_good = self._is_called_off = False
        self._checking = threading.Lock()

    @property
    def is_accepted(self) -> bool:
        return self._is_good and not self._is_called_off

    def call_off(self) -> None:
        self._is_called_off = True

    @contextmanager
    def listening(self, alarms: Alarms, stop: Callable[[], None]) -> Iterator[None]:
        def begin(*_: object) -> None:
            # On a thread, since inspection goes on while the models are tried.
            threading.Thread(target=self._check, args=(alarms, stop), name="reload", daemon=True).start()

        signal.signal(signal.SIGHUP, begin)
        try:
            yield
        finally:
            # The next process inherits this, so a second SIGHUP cannot end it while it starts.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

    def start_anew(self) -> None:
        sys.stdout.flush()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])

    def _check(self, alarms: Alarms, stop: Callable[[], None]) -> None:
        with self._checking:
            notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                check_start(load_config(self._config_file))
            except (RimsightError, OSError) as error:
                alarms.clear("reload_refused")
                alarms.set("reload_refused", f"The station keeps its earlier settings. {error}")
                notify("READY=1")
            else:
                _log.info("Reloading %s", self._config_file)
                self._is_good = True
                stop()
