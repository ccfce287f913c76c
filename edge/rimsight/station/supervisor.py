"""Runs the station's services on threads. A station with a dead one must not look alive."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rimsight.station.journal_file import DamagedJournalError
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_STOP_SECONDS = 3.0


class Service(Protocol):
    def run(self) -> None: ...
    def stop(self) -> None: ...


class Supervisor:
    def __init__(self, wakeup: Wakeup) -> None:
        self._wakeup = wakeup
        self.is_stopping = self.has_failed = False

    def stop(self) -> None:
        self.is_stopping = True
        self._wakeup.set()

    def supervise(self, name: str, work: Callable[[], None]) -> None:
        try:
            work()
        except DamagedJournalError as error:
            _log.error("Stopping, because %s. The next start sets it aside.", error)
            self.has_failed = True
        except BrokenPipeError:
            _log.error("Stopping, because the reader of the standard output has gone.")
            self.has_failed = True
        except Exception:
            _log.exception("Stopping, because the %s failed", name)
            self.has_failed = True
        self.stop()

    @contextmanager
    def thread(self, name: str, service: Service, patience: float = 0.0) -> Iterator[None]:
        # A daemon thread, because a dead network share or name server can hold it for ever.
        thread = threading.Thread(target=self.supervise, args=(name, service.run), name=name, daemon=True)
        thread.start()
        try:
            yield
        finally:
            service.stop()
            thread.join(_STOP_SECONDS + patience)
