"""Keeps the station connected to its broker. Inspection never waits for it."""

import hashlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from rimsight.alarms import Alarms
from rimsight.errors import RimsightError
from rimsight.station import topics
from rimsight.station.config import MqttConfig
from rimsight.station.connection import Connection, connect
from rimsight.station.health import Health, Status
from rimsight.station.journal import Journal
from rimsight.station.outbox import Outbox, Replay
from rimsight.updates.updater import Updater
from rimsight.wakeup import Wakeup

_log = logging.getLogger("rimsight")
_HEALTH_SECONDS = 5.0
_TICK_SECONDS = 0.5
_REPORT_SECONDS = 0.25
_FIRST_RETRY_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 5.0
_FAREWELL_SECONDS = 2.0


class Publisher:
    """`run` has a thread of its own. Other threads call only `wake` and `stop`."""

    def __init__(
        self,
        config: MqttConfig,
        journal: Journal,
        alarms: Alarms,
        status: Callable[[], Status],
        health: Callable[[], Health],
        updater: Updater | None = None,
        on_trigger: Callable[[bytes], None] | None = None,
    ) -> None:
        self._config = config
        self._journal = journal
        self._alarms = alarms
        self._status = status
        self._health = health
        self._updater = updater
        self._on_trigger = on_trigger
        self._root = topics.topic(config.prefix, status().station, "")
        self._replays: deque[Replay] = deque()
        self._wakeup = Wakeup()
        self._stopping = threading.Event()

    def wake(self) -> None:
        self._wakeup.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wakeup.set()

    def run(self) -> None:
        # A fixed id makes the broker drop a half-open session now, rather than send its will over a new one.
        # Every broker must accept 23 letters and digits.
        client_id = "rimsight" + hashlib.sha256(self._root.encode()).hexdigest()[:15]
        retry_seconds = _FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            started, acknowledged = time.monotonic(), self._journal.acknowledged
            will = (self._root + topics.STATUS, self._status().offline().model_dump_json())
            try:
                with connect(self._config, client_id, will) as connection:
                    self._serve(connection)
            except RimsightError as error:
                self._alarms.set("broker", f"{error} Results wait in the journal.")
                worked = self._journal.acknowledged > acknowledged or time.monotonic() - started > 60
                retry_seconds = (
                    _FIRST_RETRY_SECONDS if worked else min(2 * retry_seconds, _LONGEST_RETRY_SECONDS)
                )
                self._stopping.wait(retry_seconds)

    def _retained(self) -> dict[str, str]:
        payloads = {topics.STATUS: self._status().model_dump_json()}
        # An ACL from before updates were set up need not allow their topics.
        if self._updater and self._updater.keeper.roots.trusted:
            payloads[topics.MODEL_STATE] = self._updater.report().model_dump_json()
        return payloads

    def _serve(self, connection: Connection) -> None:
        outbox = Outbox(connection, self._root, self._journal, self._replays, self._alarms)
        self._alarms.clear("topic_refused")
        updater = self._updater
        listeners: dict[str, Callable[[bytes], None]] = {topics.REPLAY: outbox.request_replay}
        if updater and updater.keeper.roots.trusted:
            # Keys come first, since the order may be signed by a new one.
            listeners |= {topics.KEYS: updater.hear_keys, topics.DESIRED: updater.hear_order}
        if self._on_trigger:
            listeners[topics.TRIGGER] = self._on_trigger
        for leaf in listeners:
            if not connection.subscribe(self._root + leaf):
                self._alarms.set("topic_refused", f"The broker refuses {self._root}{leaf}. Check its ACL.")
        if outbox.is_empty:
            self._alarms.clear("broker")
        if "broker" not in self._alarms.active():
            _log.info("Connected to %s", self._config.url)

        announced: dict[str, str] = {}
        health_due = report_due = 0.0
        while not self._stopping.is_set():
            if time.monotonic() >= report_due:
                report_due = time.monotonic() + _REPORT_SECONDS
                for leaf, payload in self._retained().items():
                    if announced.get(leaf) != payload:
                        announced[leaf] = payload
                        outbox.send_retained(leaf, payload)
            outbox.send()
            if time.monotonic() >= health_due:
                health_due = time.monotonic() + _HEALTH_SECONDS
                if connection.fits(
                    topic := self._root + topics.HEALTH, health := self._health().model_dump_json()
                ):
                    connection.publish(topic, health, qos=0)
            connection.exchange(_TICK_SECONDS, self._wakeup)
            outbox.read_acks()
            for command in connection.take_messages():
                leaf = command.topic.removeprefix(self._root)
                # A retained command is an old one, which the broker repeats at every connection.
                is_old = command.retain and leaf in (topics.REPLAY, topics.TRIGGER)
                if leaf in listeners and not is_old and (command.payload or leaf == topics.TRIGGER):
                    listeners[leaf](bytes(command.payload))

        outbox.send_retained(topics.STATUS, self._status().offline().model_dump_json())
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while not outbox.is_empty and time.monotonic() < deadline:
            outbox.send()
            connection.exchange(0.1)
            outbox.read_acks()
        # Otherwise the status may be among what was not sent, and the last will stands in for it.
        if outbox.is_empty:
            connection.disconnect()
