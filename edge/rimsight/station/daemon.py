"""The station's loop: source -> inspection -> journal -> PLC, MQTT and kept pictures."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.history.picture_keeper import PictureKeeper
from rimsight.inspection.look import Look, Outcome
from rimsight.inspection.result import Result
from rimsight.sources.folder import FolderSource
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.connection import load_credentials
from rimsight.station.control import ControlServer
from rimsight.station.drift.watch import DriftWatch
from rimsight.station.hangs import HangWatch
from rimsight.station.journal import Journal
from rimsight.station.journal_file import DamagedJournalError, open_database
from rimsight.station.line.assembly import build_line, running_line
from rimsight.station.line.ledger import Ledger
from rimsight.station.line.trigger import trigger_from_mqtt
from rimsight.station.notify import notify, notify_ending, notify_ready
from rimsight.station.publisher import Publisher
from rimsight.station.recipes import Recipes
from rimsight.station.reloading import Reloader
from rimsight.station.supervisor import Service, Supervisor
from rimsight.station.vitals import Vitals
from rimsight.station.workers import Workers
from rimsight.updates.updater import Updater
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_TICK_SECONDS = 1.0


def run_station(
    config: StationConfig,
    on_result: Callable[[Result], None],
    reloader: Reloader | None = None,
    page: Callable[["Station"], Service] | None = None,
) -> bool:
    """Runs until SIGTERM, SIGINT or a reload. Returns False if it failed, and needs a restart."""
    alarms, wakeup = Alarms(), Wakeup()
    if config.mqtt:
        load_credentials(config.mqtt)
    with open_database(config.state_dir, alarms) as database:
        journal = Journal(database, config, alarms, on_spooled=wakeup.set)
        updater = Updater(config, alarms)
        try:
            station = Station(config, updater, journal, alarms, wakeup, on_result)
            # A full collection would otherwise stop every thread to look through all that was imported.
            gc.freeze()
            return station.run(reloader, page(station) if page else None)
        finally:
            updater.keeper.note_clean_stop()


class Station:
    def __init__(
        self,
        config: StationConfig,
        updater: Updater,
        journal: Journal,
        alarms: Alarms,
        wakeup: Wakeup,
        on_result: Callable[[Result], None],
    ) -> None:
        self.config, self.updater, self.journal, self.alarms = config, updater, journal, alarms
        self._wakeup, self._on_result = wakeup, on_result
        self._supervisor = Supervisor(wakeup)
        keeper = updater.keeper
        self.recipes = Recipes(config, lambda: keeper.inspector, alarms, keeper.state.was_updated)
        self._workers = Workers(config, self.recipes, journal.spool)
        self._folder = FolderSource(config.folder, journal.spool, alarms) if config.folder else None
        self._ledger = Ledger(journal, alarms, self._deliver)
        self._line = build_line(config, self.recipes, self._ledger, alarms) if config.cameras else None
        self._pictures = PictureKeeper(config.pictures, config.state_dir, alarms)
        self.drift = DriftWatch(config.drift, config.state_dir, alarms)
        self.vitals = Vitals(config, keeper, journal, alarms, self._folder, self._line)
        self.latest: Outcome | None = None
        self.latest_at = 0.0
        on_trigger = self._hear_trigger if config.triggering.kind == "mqtt" else None
        self._publisher = config.mqtt and Publisher(
            config.mqtt, journal, alarms, self.vitals.status, self.vitals.health, updater, on_trigger
        )
        self._hangs = HangWatch(keeper, alarms, _TICK_SECONDS)
        self._delivering = threading.Lock()
        self._line_rounds = -1

    def run(self, reloader: Reloader | None, page: Service | None) -> bool:
        supervisor = self._supervisor
        with ExitStack() as running:
            for number in (signal.SIGTERM, signal.SIGINT):
                running.callback(
                    signal.signal, number, signal.signal(number, lambda *_: self._shut_down(reloader))
                )
            if reloader:
                running.enter_context(reloader.listening(self.alarms, supervisor.stop))
            self._start_services(running)
            if page:
                running.enter_context(supervisor.thread("page", page))
            self.vitals.is_running = True
            self._announce()
            notify_ready()
            supervisor.supervise("loop", self._loop)
            self.vitals.is_running = False
            notify_ending(is_reload=bool(reloader and reloader.is_accepted))
        with suppress(JournalError, DamagedJournalError):
            self.journal.maintain()
        return not supervisor.has_failed

    def _start_services(self, running: ExitStack) -> None:
        """They stop in the opposite order, so each result is stored and sent before its way closes."""
        thread = self._supervisor.thread
        self._ledger.settle([])  # the triggers that a killed station left
        if self._publisher:
            running.enter_context(thread("publisher", self._publisher))
        running.callback(self._close_line)
        running.enter_context(thread("picture keeper", self._pictures))
        running.enter_context(thread("updater", self.updater))
        running.enter_context(thread("installer", self.updater.installer))
        try:
            control = ControlServer(self.config.state_dir, self.updater)
        except OSError as error:
            # Not every file system can hold a socket, and inspection needs none.
            _log.warning("Commands such as `rimsight install` cannot reach this station: %s", error)
        else:
            running.enter_context(thread("control", control))
        if self._folder:
            running.enter_context(thread("source", self._folder))
        if self._line:
            running.enter_context(
                running_line(self._line, self.config, self._supervisor, self.alarms, self.vitals.condition)
            )
        running.callback(self._workers.stop)

    def _announce(self) -> None:
        config, inspector = self.config, self.updater.keeper.inspector
        watched = config.folder.path if config.folder else ", ".join(camera.name for camera in config.cameras)
        _log.info(
            "Station %s is running: %s v%d, %s on %s, watching %s",
            *(config.station, inspector.model.name, inspector.model.version),
            *(inspector.precision, inspector.provider, watched),
        )

    def _loop(self) -> None:
        tick_due = 0.0
        while not self._supervisor.is_stopping:
            try:
                if time.monotonic() >= tick_due:
                    tick_due = time.monotonic() + _TICK_SECONDS
                    self._tick()
                self._workers.take_from_spool()
                if not self._workers.are_busy:
                    self._wakeup.wait(tick_due - time.monotonic())
                elif inspected := self._workers.finished():
                    self._deliver(self._commit(inspected))
            except JournalError:
                # The journal has raised its alarm. No verdict leaves the station before it is committed.
                time.sleep(_TICK_SECONDS / 2)

    def _commit(self, inspected: Sequence[tuple[Frame, Look]]) -> list[Outcome]:
        results = self.journal.record([(frame, look.result) for frame, look in inspected])
        self._workers.release(len(inspected))
        if self._folder:
            self._folder.finished(frame for frame, _ in inspected)
        return [Outcome(result, [look]) for result, (_, look) in zip(results, inspected, strict=True)]

    def _deliver(self, outcomes: Sequence[Outcome]) -> None:
        """For results that are committed."""
        with self._delivering:
            if self._publisher:
                self._publisher.wake()
            self.vitals.tally.count([outcome.result for outcome in outcomes])
            self.latest_at, self.latest = time.monotonic(), outcomes[-1]
            self.drift.observe(outcomes)
            self._pictures.offer(outcomes)
            for outcome in outcomes:
                for look in outcome.looks:
                    view = self.recipes.settings(outcome.result.recipe, look.camera)
                    if view and not view.model:
                        self.updater.observe([look], is_plain=view.inspection == self.config.inspection)
                self._on_result(outcome.result)

    def _tick(self) -> None:
        """The heartbeat and the watchdog go on only while a part, if one came, would get its verdict."""
        line, rounds = self._line, self._line_rounds
        self._line_rounds = line.rounds if line else rounds + 1
        busy = self._workers.waiting_on or (line and line.waiting_on) or None
        if self._hangs.is_moving(busy) and self._line_rounds != rounds:
            self.vitals.beat()
            notify("WATCHDOG=1")
        alarms = ", ".join(self.alarms.active())
        notify(f"STATUS={self.journal.last_seq} results{alarms and '; alarms: '}{alarms}")
        self.vitals.tally.sample()
        self.drift.step()
        self.recipes.prepare()
        self.journal.maintain()

    def _hear_trigger(self, payload: bytes) -> None:
        assert self._line
        self._line.trigger(trigger_from_mqtt(payload))

    def _close_line(self) -> None:
        if self._line:
            self._supervisor.supervise("line", self._line.settle_rest)

    def _shut_down(self, reloader: Reloader | None) -> None:
        if reloader:
            reloader.call_off()
        self._supervisor.stop()
