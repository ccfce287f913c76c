"""Stations with a real login, connection, trust logic and download, but no model, frames or stored state."""

import hashlib
import selectors
import signal
import ssl
import threading
import time
import zipfile
from collections import deque
from concurrent.futures import Future

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from rimsight.errors import DownloadError, UpdateError
from rimsight.inspection.result import ModelIdentity
from rimsight.station.health import Health, Status
from rimsight.updates.download import download
from rimsight.updates.offers import offered, withdrawn
from rimsight.updates.report import Progress, Rates, RefusedOrder, UpdateReport
from rimsight.updates.settings import UpdatesConfig
from rimsight.updates.signatures import seal
from rimsight.updates.signed_model import verify_model
from rimsight.updates.state import Slot, State, Update
from rimsight.updates.statements import KeyChange, Needs, Pointer, Release, ReleaseId
from rimsight.updates.trust import Roots, accept_order, trusted_keys, with_key_change
from tests.support.plant_broker import PASSWORD
from tests.support.waiting import wait_until

FIRST = ReleaseId(name="hub", release=1, sha256="1" * 64)
USUAL = Rates(results=1000, rejects=20)
HEALTH_SECONDS = 5


def signed_stand_in(path, key, release):
    """A properly signed file of 64 kB that holds no model."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("filling", bytes(range(256)) * 256)
    body = path.read_bytes()[:-2]
    needs = Needs(model_format=1, rimsight="0", onnxruntime="1")
    digest = hashlib.sha256(body).hexdigest()
    with zipfile.ZipFile(path, "a") as archive:
        statement = Release(name="hub", release=release, needs=needs, sha256=digest, length=len(body))
        archive.comment = seal(statement, key)
    return path


class SimulatedStation:
    """`fate` is what becomes of a model that it has fetched: a phase, or "dies"."""

    def __init__(self, name, key, folder):
        self.name, self.roots, self.folder = name, Roots(frozenset([key])), folder
        self.state = State(configured=FIRST.sha256, slots=(Slot(model=FIRST),))
        self.fate, self.since, self.health_seconds = (
            "installed",
            Rates(results=100, rejects=2),
            HEALTH_SECONDS,
        )
        self.refused, self.client, self.orders, self.is_subscribed = None, None, [], False
        self.health_due = 0

    @property
    def release(self):
        return self.state.current.model.release

    @property
    def trusted(self):
        return trusted_keys(self.state, self.roots)

    def connect(self, broker, tls):
        self.client = client = paho.Client(CallbackAPIVersion.VERSION2, self.name, protocol=paho.MQTTv5)
        client.username_pw_set(self.name, PASSWORD)
        client.tls_set_context(tls)
        client.will_set(self._topic("status"), self._status().offline().model_dump_json(), 1, retain=True)
        client.on_message = lambda _c, _u, message: self._hear(message.payload)
        client.on_subscribe = lambda *_: setattr(self, "is_subscribed", True)
        client.connect("127.0.0.1", broker.port, keepalive=3600)
        self._announce()
        client.subscribe([(self._topic("model/keys"), 1), (self._topic("model/desired"), 1)])

    def send_health(self):
        counts = dict.fromkeys(("uptime_s", "seq", "backlog", "waiting", "lost_files"), 0)
        health = Health(ready=True, results_per_s=12.5, verdicts={}, inspection_ms={}, alarms={}, **counts)
        self.client.publish(self._topic("health"), health.model_dump_json())

    def _topic(self, leaf):
        return f"rimsight/{self.name}/{leaf}"

    def _status(self):
        model = ModelIdentity(name="hub", version=self.release, sha256=self.state.current.model.sha256)
        fixed = {"epoch": "0", "provider": "cpu", "precision": "int8", "alarms": {}}
        return Status(state="online", ready=True, station=self.name, model=model, **fixed)

    def _announce(self):
        state, update = self.state, self.state.update
        report = UpdateReport(
            running=state.current.model,
            on_probation=not state.current.proven,
            hold=state.hold,
            update=update and Progress(model=update.model, phase=update.phase, detail=update.detail),
            refused_order=self.refused,
            before=USUAL,
            since=self.since if state.current.key else Rates(),
            counters=state.counters,
            trusted_keys=sorted(self.trusted),
        )
        # One without the other would let a test go on before the station is known.
        self.client.publish(self._topic("model/state"), report.model_dump_json(), retain=True)
        self.client.publish(self._topic("status"), self._status().model_dump_json(), retain=True)

    def _hear(self, payload):
        for line in filter(None, payload.split(b"\n")):
            try:
                if accepted := accept_order(line, self.name, self.state, self.roots):
                    self._obey(*accepted)
                self.refused = None
            except UpdateError as error:
                self.refused = RefusedOrder(sha256=hashlib.sha256(line).hexdigest(), reason=str(error))
        if self.fate == "dies" and self.state.current.key:
            self.client.socket().shutdown(2)
        else:
            self._announce()

    def _obey(self, order, key, state):
        self.orders.append(order)
        if isinstance(order, KeyChange):
            self.state = with_key_change(state, order, key, self.roots)
        elif isinstance(order, Pointer):
            update = Update(model=order.model, key=key, phase="fetching", pointer=order)
            self.state = offered(state, update, self.trusted)
            if self.state.update.phase == "fetching":
                self._take(order)
        elif order.model != state.current.model:
            self.state = withdrawn(state, order.model, "By order.")
        elif len(state.slots) > 1:
            self.state = state.remembering(order.model, "By order.").left_for(state.slots[1:], "By order.")
        else:
            raise UpdateError("There is no earlier model that can run here.")

    def _take(self, pointer):
        self._announce()
        draft = self.folder / f"{self.name}.part"
        try:
            download(pointer, draft, UpdatesConfig(), lambda: False)
        except DownloadError:
            return
        signed = verify_model(draft, self.trusted)
        draft.unlink()
        if self.fate in ("installed", "probation", "dies"):
            self.state = self.state.running(
                Slot(model=signed.id, key=signed.key, proven=self.fate == "installed")
            )
        self.state = self.state.with_update(phase="probation" if self.fate == "dies" else self.fate)


class PlantDied(BaseException):
    """No `except Exception` in the code under test can swallow it."""


class SimulatedPlant:
    """One thread drives every station, each on a connection of its own."""

    def __init__(self, broker, key, folder):
        self._broker, self._key, self._folder = broker, key, folder
        self._tls = ssl.create_default_context(cafile=broker.ca_file)
        self._selector, self._jobs, self._stopping = selectors.DefaultSelector(), deque(), False
        self._thread = threading.Thread(target=self._run)
        self.stations = {}

    def add(self, *names, **traits):
        for name in names:
            self.stations[name] = SimulatedStation(name, self._key, self._folder)
            vars(self.stations[name]).update(traits)
        self.switch_on(*names)

    def switch_on(self, *names):
        for name in names:
            self._in_thread(self._connect, self.stations[name])
        wait_until(lambda: all(self.stations[name].is_subscribed for name in names))

    def switch_off(self, *names):
        for name in names:
            self._in_thread(self._drop, self.stations[name])

    def releases(self):
        return {name: station.release for name, station in self.stations.items()}

    def _in_thread(self, job, station):
        self._jobs.append((job, station, done := Future()))
        done.result(30)

    def _connect(self, station):
        station.connect(self._broker, self._tls)
        station.stream = station.client.socket()
        self._selector.register(station.stream, selectors.EVENT_READ, station)

    def _drop(self, station):
        if station.client:
            self._selector.unregister(station.stream)
            station.stream.close()
            station.client, station.is_subscribed = None, False

    def _run(self):
        try:
            self._drive()
        except Exception as error:
            self._fault = error
            # The test may be waiting anywhere, also inside a command.
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    def _fail(self, *_):
        raise PlantDied("The thread of the simulated stations died.") from self._fault

    def _drive(self):
        while not self._stopping:
            while self._jobs:
                job, station, done = self._jobs.popleft()
                done.set_result(job(station))
            for key, _ in self._selector.select(0.005):
                while (status := key.data.client.loop_read()) == 0 and key.fileobj.pending():
                    pass
                if status != 0:
                    self._drop(key.data)
            now = time.monotonic()
            for station in list(self.stations.values()):
                if station.is_subscribed and now > station.health_due:
                    station.health_due = now + station.health_seconds
                    station.send_health()

    def __enter__(self):
        self._earlier_handler = signal.signal(signal.SIGUSR1, self._fail)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        signal.signal(signal.SIGUSR1, self._earlier_handler)
        for station in self.stations.values():
            self._drop(station)
        self._selector.close()
