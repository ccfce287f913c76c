"""How a running station is: what MQTT, the PLC, the page and monitoring are told."""

import time

from rimsight.alarms import Alarms
from rimsight.inspection.result import printable
from rimsight.sources.folder import FolderSource
from rimsight.station.config import StationConfig
from rimsight.station.health import Health, Status, Tally, is_ready
from rimsight.station.journal import Journal
from rimsight.station.line.handshake import Condition
from rimsight.station.line.line import Line
from rimsight.updates.keeper import Keeper

_RATE_SECONDS = 5.0
_STALLED_SECONDS = 5.0


class Vitals:
    def __init__(
        self,
        config: StationConfig,
        keeper: Keeper,
        journal: Journal,
        alarms: Alarms,
        folder: FolderSource | None,
        line: Line | None,
    ) -> None:
        self._config, self._keeper, self._journal, self._alarms = config, keeper, journal, alarms
        self._folder, self._line = folder, line
        self.tally = Tally()
        self.is_running = False
        self._heartbeat, self._beaten_at = 0, time.monotonic()

    def beat(self) -> None:
        self._heartbeat, self._beaten_at = self._heartbeat + 1, time.monotonic()

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() > self._beaten_at + _STALLED_SECONDS

    def alarms(self) -> dict[str, str]:
        """A message may hold a file's name, which need not be valid UTF-8."""
        return {code: printable(message) for code, message in self._alarms.active().items()}

    def condition(self) -> Condition:
        alarms = self._alarms.active()
        return Condition(self._is_ready(alarms), bool(alarms), self._heartbeat)

    def status(self) -> Status:
        alarms, inspector = self.alarms(), self._keeper.inspector
        return Status(
            state="online",
            ready=self._is_ready(alarms),
            station=self._config.station,
            epoch=self._journal.epoch,
            model=inspector.model,
            provider=inspector.provider,
            precision=inspector.precision,
            alarms=alarms,
        )

    def health(self) -> Health:
        alarms, journal, folder, line = self.alarms(), self._journal, self._folder, self._line
        in_hand = (folder.waiting_files if folder else 0) + (line.open_parts if line else 0)
        return Health(
            ready=self._is_ready(alarms),
            uptime_s=self.tally.uptime(),
            results_per_s=self.tally.rate(_RATE_SECONDS),
            verdicts=self.tally.verdicts(),
            inspection_ms=self.tally.percentiles(),
            seq=journal.last_seq,
            backlog=journal.last_seq - journal.acknowledged,
            waiting=journal.spool.frame_count + in_hand,
            lost_files=folder.lost_files if folder else 0,
            lost_results=line.ledger.lost_results if line else 0,
            alarms=alarms,
        )

    def _is_ready(self, alarms: dict[str, str]) -> bool:
        has_cameras = not self._line or all(camera.is_ready for camera in self._line.cameras)
        return self.is_running and has_cameras and is_ready(alarms)
