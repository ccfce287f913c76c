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
from rimsight.inspection.look import Outcome
from rimsight.inspection.result import Result
from rimsight.sources.folder import FolderSource
from rimsight.station.config import StationConfig
from rimsight.station.connection import load_credentials
from rimsight.station.control import ControlServer
from rimsight.station.hangs import HangWatch
from rimsight.station.health import Health, Status, Tally, is_ready
from rimsight.station.journal import Journal
from rimsight.station.journal_file import DamagedJournalError, open_database
from rimsight.station.line.assembly import build_line, running_line
from rimsight.station.line.handshake import Condition
from rimsight.station.line.ledger import Ledger
from rimsight.station.line.trigger import trigger_from_mqtt
from rimsight.station.notify import notify, notify_ending, notify_ready
from rimsight.station.publisher import Publisher
from rimsight.station.recipes import Recipes
from rimsight.station.reloading import Reloader
from rimsight.station.supervisor import Supervisor
from rimsight.station.workers import Workers
from rimsight.updates.updater import Updater
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_TICK_SECONDS = 1.0


def run_station(
    config: StationConfig, on_result: Callable[[Result], None], reloader: Reloader | None = None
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
            return station.run(reloader)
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
        self._is_started = False
        keeper = updater.keeper
        self.recipes = Recipes(config, lambda: keeper.inspector, alarms, keeper.was_updated)
        self._workers = Workers(config, self.recipes, journal)
        self._folder = config.folder and FolderSource(config.folder, journal, alarms)
        self._ledger = Ledger(journal, alarms, self._deliver)
        self._line = build_line(config, self.recipes, self._ledger, alarms) if config.cameras else None
        self._pictures = PictureKeeper(config.pictures, config.state_dir, alarms)
        on_trigger = self._hear_trigger if config.triggering.kind == "mqtt" else None
        self._publisher = config.mqtt and Publisher(
            config.mqtt, journal, alarms, self.status, self.health, updater, on_trigger
        )
        self._hangs = HangWatch(keeper, alarms, _TICK_SECONDS)
        self._tally = Tally()
        self._delivering = threading.Lock()
        self._heartbeat, self._line_rounds = 0, -1

    def run(self, reloader: Reloader | None) -> bool:
        supervisor = self._supervisor
        with ExitStack() as running:
            for number in (signal.SIGTERM, signal.SIGINT):
                running.callback(
                    signal.signal, number, signal.signal(number, lambda *_: self._shut_down(reloader))
                )
            if reloader:
                running.enter_context(reloader.listening(self.alarms, supervisor.stop))
            self._start_services(running)
            self._is_started = True
            inspector = self.updater.keeper.inspector
            cameras = ", ".join(camera.name for camera in self.config.cameras)
            _log.info(
                "Station %s is running: %s v%d, %s on %s, watching %s",
                *(self.config.station, inspector.model.name, inspector.model.version),
                *(
                    inspector.precision,
                    inspector.provider,
                    self.config.folder.path if self.config.folder else cameras,
                ),
            )
            notify_ready()
            supervisor.supervise("loop", self._loop)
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
                running_line(self._line, self.config, self._supervisor, self.alarms, self._condition)
            )
        running.callback(self._workers.stop)

    def _close_line(self) -> None:
        if self._line:
            self._supervisor.supervise("line", self._line.settle_rest)

    def _shut_down(self, reloader: Reloader | None) -> None:
        if reloader:
            reloader.call_off()
        self._supervisor.stop()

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
                    results = self.journal.record([(frame, look.result) for frame, look in inspected])
                    self._workers.release(len(inspected))
                    if self._folder:
                        self._folder.finished(frame for frame, _ in inspected)
                    self._deliver(
                        [Outcome(r, [look]) for r, (_, look) in zip(results, inspected, strict=True)]
                    )
            except JournalError:
                # The journal has raised its alarm. No verdict leaves the station before it is committed.
                time.sleep(_TICK_SECONDS / 2)

    def _tick(self) -> None:
        """The heartbeat and the watchdog go on only while a part, if one came, would get its verdict."""
        line, rounds = self._line, self._line_rounds
        self._line_rounds = line.rounds if line else rounds + 1
        busy = self._workers.waiting_on or (line and line.waiting_on) or None
        if self._hangs.is_moving(busy) and self._line_rounds != rounds:
            self._heartbeat += 1
            notify("WATCHDOG=1")
        alarms = ", ".join(self.alarms.active())
        notify(f"STATUS={self.journal.last_seq} results{alarms and '; alarms: '}{alarms}")
        self.recipes.prepare()
        self.journal.maintain()

    def _deliver(self, outcomes: Sequence[Outcome]) -> None:
        """For results that are committed."""
        with self._delivering:
            if self._publisher:
                self._publisher.wake()
            self._tally.count([outcome.result for outcome in outcomes])
            self._pictures.offer(outcomes)
            for outcome in outcomes:
                for look in outcome.looks:
                    view = self.recipes.settings(outcome.result.recipe, look.camera)
                    if view and not view.model:
                        self.updater.observe([look], is_plain=view.inspection == self.config.inspection)
                self._on_result(outcome.result)

    def _hear_trigger(self, payload: bytes) -> None:
        assert self._line
        self._line.trigger(trigger_from_mqtt(payload))

    def _is_ready(self, alarms: dict[str, str]) -> bool:
        has_cameras = not self._line or all(camera.is_ready for camera in self._line.cameras)
        return self._is_started and has_cameras and is_ready(alarms) and not self._supervisor.is_stopping

    def _condition(self) -> Condition:
        alarms = self.alarms.active()
        return Condition(self._is_ready(alarms), bool(alarms), self._heartbeat)

    def status(self) -> Status:
        alarms, inspector = self.alarms.active(), self.updater.keeper.inspector
        return Status(
            state="online",
            ready=self._is_ready(alarms),
            station=self.config.station,
            epoch=self.journal.epoch,
            model=inspector.model,
            provider=inspector.provider,
            precision=inspector.precision,
            alarms=alarms,
        )

    def health(self) -> Health:
        alarms, journal, folder = self.alarms.active(), self.journal, self._folder
        in_hand = (folder.waiting_files if folder else 0) + (self._line.open_parts if self._line else 0)
        return Health(
            ready=self._is_ready(alarms),
            uptime_s=self._tally.uptime(),
            results_per_s=self._tally.take_rate(),
            verdicts=self._tally.verdicts(),
            inspection_ms=self._tally.percentiles(),
            seq=journal.last_seq,
            backlog=journal.last_seq - journal.acknowledged,
            waiting=journal.spooled_frames + in_hand,
            lost_files=folder.lost_files if folder else 0,
            lost_results=self._ledger.lost_results,
            alarms=alarms,
        )
