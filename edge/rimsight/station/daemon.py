"""The station's loop: source -> spool -> inspection -> journal -> MQTT."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Result
from rimsight.sources.folder import FolderSource
from rimsight.station.config import StationConfig
from rimsight.station.connection import load_credentials
from rimsight.station.control import ControlServer
from rimsight.station.health import Health, Status, Tally, is_ready
from rimsight.station.journal import Journal
from rimsight.station.journal_file import DamagedJournalError, open_database
from rimsight.station.publisher import Publisher
from rimsight.station.workers import Workers
from rimsight.updates.updater import Updater
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_TICK_SECONDS = 1.0
_STOP_SECONDS = 3.0


def run_station(config: StationConfig, on_result: Callable[[Result], None]) -> bool:
    """Runs until SIGTERM or SIGINT. Returns False if a part failed, and the station needs a restart."""
    alarms, wakeup = Alarms(), Wakeup()
    if config.mqtt:
        load_credentials(config.mqtt)
    with open_database(config.state_dir, alarms) as database:
        journal = Journal(database, config, alarms, on_spooled=wakeup.set)
        updater = Updater(config, alarms)
        # A full collection would otherwise stop every thread to look through all that was imported.
        gc.freeze()
        try:
            return _Station(config, updater, journal, alarms, wakeup).run(on_result)
        finally:
            updater.keeper.note_clean_stop()


class _Part(Protocol):
    def run(self) -> None: ...
    def stop(self) -> None: ...


class _Station:
    def __init__(
        self, config: StationConfig, updater: Updater, journal: Journal, alarms: Alarms, wakeup: Wakeup
    ) -> None:
        self._config = config
        self._updater = updater
        self._journal = journal
        self._alarms = alarms
        self._wakeup = wakeup
        self._tally = Tally()
        self._source = FolderSource(config.source, journal, alarms)
        self._workers = Workers(lambda: updater.keeper.inspector, journal, config.workers)
        self._publisher = config.mqtt and Publisher(
            config.mqtt, journal, alarms, self._status, self._health, updater
        )
        self._stopping = self._failed = False
        self._idle_ticks = 0

    @property
    def _inspector(self) -> Inspector:
        return self._updater.keeper.inspector

    def run(self, on_result: Callable[[Result], None]) -> bool:
        with ExitStack() as running:
            for number in (signal.SIGTERM, signal.SIGINT):
                previous = signal.signal(number, lambda *_: self._stop())
                running.callback(signal.signal, number, previous)
            if self._publisher:
                running.enter_context(self._thread("publisher", self._publisher))
            running.enter_context(self._thread("updater", self._updater))
            running.enter_context(self._thread("installer", self._updater.installer))
            try:
                control = ControlServer(self._config.state_dir, self._updater)
            except OSError as error:
                # Not every file system can hold a socket, and inspection needs none.
                _log.warning("Commands such as `rimsight install` cannot reach this station: %s", error)
            else:
                running.enter_context(self._thread("control", control))
            running.enter_context(self._thread("source", self._source))
            running.callback(self._workers.stop)
            model = self._inspector.model
            _log.info(
                "Station %s is running: %s v%d, %s on %s, watching %s",
                *(self._config.station, model.name, model.version),
                *(self._inspector.precision, self._inspector.provider, self._config.source.path),
            )
            self._supervise("loop", lambda: self._loop(on_result))
        with suppress(JournalError, DamagedJournalError):
            self._journal.maintain()
        return not self._failed

    def _loop(self, on_result: Callable[[Result], None]) -> None:
        maintenance_due = 0.0
        while not self._stopping:
            try:
                if time.monotonic() >= maintenance_due:
                    maintenance_due = time.monotonic() + _TICK_SECONDS
                    self._watch_for_hang()
                    self._journal.maintain()
                self._workers.take_from_spool()
                if not self._workers.are_busy:
                    self._wakeup.wait(_TICK_SECONDS)
                elif inspected := self._workers.finished():
                    results = self._journal.record(inspected)
                    self._workers.release(len(inspected))
                    if self._publisher:
                        self._publisher.wake()
                    self._source.finished(frame for frame, _ in inspected)
                    self._tally.count(results)
                    self._updater.observe((frame.picture, result) for frame, result in inspected)
                    self._idle_ticks = 0
                    for result in results:
                        on_result(result)
            except JournalError:
                # The journal has raised its alarm. No verdict leaves the station before it is committed.
                time.sleep(_TICK_SECONDS / 2)

    def _watch_for_hang(self) -> None:
        """Ticks are counted, not timed, so that a suspended PC does not look like a hung model."""
        model, keeper = self._workers.waiting_on, self._updater.keeper
        self._idle_ticks = self._idle_ticks + 1 if model else 0
        seconds = self._config.updates.hang_seconds
        if self._idle_ticks * _TICK_SECONDS <= seconds:
            return
        with keeper.lock:
            # A model that was replaced while it hung still blocks the line, but its successor is blameless.
            if model == keeper.inspector.model:
                if keeper.state.current.proven:
                    return
                keeper.give_up(f"On probation, it gave no result for {seconds:g} s.")
            keeper.note_clean_stop()
            _log.error("Stopping, because an inspection hangs. Its frame is inspected at the next start.")
            # Nothing else ends a thread that is stuck in native code.
            os._exit(1)

    def _stop(self) -> None:
        self._stopping = True
        self._wakeup.set()

    def _supervise(self, name: str, work: Callable[[], None]) -> None:
        """A station with a dead part must not look alive."""
        try:
            work()
        except DamagedJournalError as error:
            _log.error("Stopping, because %s. The next start sets it aside.", error)
            self._failed = True
        except BrokenPipeError:
            _log.error("Stopping, because the reader of the standard output has gone.")
            self._failed = True
        except Exception:
            _log.exception("Stopping, because the %s failed", name)
            self._failed = True
        self._stop()

    @contextmanager
    def _thread(self, name: str, part: _Part) -> Iterator[None]:
        # A daemon thread, because a dead network share or name server can hold it for ever.
        thread = threading.Thread(target=self._supervise, args=(name, part.run), name=name, daemon=True)
        thread.start()
        try:
            yield
        finally:
            part.stop()
            thread.join(_STOP_SECONDS)

    def _status(self) -> Status:
        alarms, inspector = self._alarms.active(), self._inspector
        return Status(
            state="online",
            ready=is_ready(alarms),
            station=self._config.station,
            epoch=self._journal.epoch,
            model=inspector.model,
            provider=inspector.provider,
            precision=inspector.precision,
            alarms=alarms,
        )

    def _health(self) -> Health:
        alarms = self._alarms.active()
        return Health(
            ready=is_ready(alarms),
            uptime_s=self._tally.uptime(),
            results_per_s=self._tally.take_rate(),
            verdicts=self._tally.verdicts(),
            inspection_ms=self._tally.percentiles(),
            seq=self._journal.last_seq,
            backlog=self._journal.last_seq - self._journal.acknowledged,
            waiting=self._journal.spooled_frames + self._source.waiting_files,
            lost_files=self._source.lost_files,
            alarms=alarms,
        )
