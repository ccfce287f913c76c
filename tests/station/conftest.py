import threading
from contextlib import ExitStack

import pytest

from rimsight.alarms import Alarms
from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight.sources.frame import Frame
from rimsight.station.config import StationConfig
from rimsight.station.health import Health, Status
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from rimsight.station.publisher import Publisher
from tests.support.broker import Broker, Listener
from tests.support.processes import Station

MODEL = ModelIdentity(name="m", version=1, sha256="0")


class Backend:
    """The real journal and publisher, given made-up results so that no model has to load."""

    def __init__(self, state_dir):
        self.state_dir = state_dir
        self._running = ExitStack()

    def open(self, station="line1", **tables):
        self.close()
        source = {"kind": "folder", "path": self.state_dir}
        self.config = StationConfig(
            station=station, model=__file__, state_dir=self.state_dir, source=source, **tables
        )
        self.alarms = Alarms()
        self.database = self._running.enter_context(open_database(self.state_dir, self.alarms))
        self.journal = Journal(self.database, self.config, self.alarms, on_spooled=lambda: None)
        self._publisher = None
        return self

    def publish(self):
        self._publisher = Publisher(self.config.mqtt, self.journal, self.alarms, self._status, self._health)
        thread = threading.Thread(target=self._publisher.run)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(self._publisher.stop)
        return self

    def add(self, count, labels=("scratch",)):
        defects = [Defect(label=label, basis="seen", confidence=1, box=(0, 0, 8, 8)) for label in labels]
        result = Result(verdict="fail", defects=defects, model=MODEL, timing_ms={"total": 1})
        frames = [Frame("a.jpg", b"picture") for _ in range(count)]
        self.journal.spool.accept(frames, {})
        results = self.journal.record([(frame, result) for frame in frames])
        if self._publisher:
            self._publisher.wake()
        return results

    def close(self):
        self._running.close()

    def _status(self):
        names = {"station": self.config.station, "epoch": self.journal.epoch, "alarms": self.alarms.active()}
        return Status(state="online", ready=True, model=MODEL, provider="cpu", precision="int8", **names)

    def _health(self):
        return Health.model_construct(ready=True)


@pytest.fixture
def backend(tmp_path):
    backend = Backend(tmp_path / "state")
    yield backend
    backend.close()


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def listener(broker):
    with Listener(broker) as listener:
        yield listener


@pytest.fixture
def station(tmp_path, model_path):
    with Station(tmp_path / "station", model_path, "--json") as station:
        yield station
