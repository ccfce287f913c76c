"""Keeps a Fleet up to date from the broker, and leaves retained orders there."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from rimsight import limits
from rimsight.errors import BrokerError
from rimsight.fleet.view import Fleet
from rimsight.progress import say
from rimsight.station import topics
from rimsight.station.config import MqttConfig
from rimsight.station.connection import Connection, connect

TICK_SECONDS = 0.1
_QUIET_SECONDS = 0.2
_PATIENCE_SECONDS = 30.0
_RETRY_SECONDS = 0.5


class Link:
    def __init__(self, config: MqttConfig, leaves: Sequence[str]) -> None:
        self.config = config
        self.fleet = Fleet(config.prefix)
        self.connections = 0
        self._leaves = (topics.STATUS, topics.MODEL_STATE, *leaves)
        self._held = ExitStack()
        self._connection: Connection | None = None

    @property
    def local_address(self) -> str:
        return self.open().local_address

    def open(self) -> Connection:
        """Returns once the retained messages are in."""
        if self._connection is None:
            with ExitStack() as attempt:
                connection = attempt.enter_context(connect(self.config, f"fleet{os.urandom(8).hex()}"))
                self._read_retained(connection)
                self._held, self._connection = attempt.pop_all(), connection
            self.connections += 1
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.disconnect()
        self._connection = None
        self._held.close()

    def listen(self, seconds: float = TICK_SECONDS) -> bool:
        """Whether the fleet is up to date. A lost connection is made again."""
        deadline = time.monotonic() + seconds
        try:
            connection = self.open()
            while (left := deadline - time.monotonic()) > 0:
                self._exchange(connection, left)
        except BrokerError as error:
            if self._connection:
                say(f"{error} Trying again.")
            self.close()
            time.sleep(_RETRY_SECONDS)
            return False
        return True

    def retain(self, leaf: str, payloads: Mapping[str, bytes]) -> None:
        """Returns once the broker has taken each station's payload. An empty one clears the topic."""
        waiting = {topics.topic(self.config.prefix, name, leaf): each for name, each in payloads.items()}
        deadline, refused = time.monotonic() + _PATIENCE_SECONDS, None
        while waiting and not refused:
            try:
                refused = self._publish(self.open(), waiting)
            except BrokerError:
                self.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)
        if refused:
            raise BrokerError(f"The broker refuses {refused}. Log in as a user that its ACL lets write it.")

    def _publish(self, connection: Connection, waiting: dict[str, bytes]) -> str | None:
        """Takes what is acknowledged out of `waiting`. Returns a topic that was refused."""
        unsent = list(waiting)
        flying: dict[int, str] = {}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while waiting:
            while unsent and len(flying) < connection.window:
                topic = unsent.pop()
                flying[connection.publish(topic, waiting[topic], retain=True)] = topic
            self._exchange(connection, TICK_SECONDS)
            for mid, code in connection.take_acks():
                if acknowledged := flying.pop(mid, None):
                    if code.is_failure:
                        return acknowledged
                    del waiting[acknowledged]
                    deadline = time.monotonic() + _PATIENCE_SECONDS
            if time.monotonic() > deadline:
                raise BrokerError(f"The broker at {self.config.url} does not answer.")
        return None

    def _read_retained(self, connection: Connection) -> None:
        self.fleet.forget()
        # At QoS 1, Mosquitto silently drops the retained messages beyond its queue, of 1,000 by default.
        # It answers in order, so the last subscription is repeated to learn that all before it is in.
        for leaf in (*self._leaves, self._leaves[-1]):
            if not connection.subscribe(topic := topics.topic(self.config.prefix, None, leaf), qos=0):
                raise BrokerError(f"The broker does not allow reading {topic}. Check its ACL.")
        # MQTT marks no end to the retained messages, and other brokers send them when they like.
        heard = started = time.monotonic()
        while True:
            if self._exchange(connection, _QUIET_SECONDS):
                heard = time.monotonic()
            elif time.monotonic() >= heard + _QUIET_SECONDS:
                break
            if time.monotonic() > started + _PATIENCE_SECONDS:
                break
        if self.fleet.is_over_limit:
            say(f"Only {limits.FLEET_STATIONS:,} stations are followed. Split the plant by --prefix.")

    def _exchange(self, connection: Connection, seconds: float) -> bool:
        """Whether a retained message came."""
        connection.exchange(seconds)
        messages = connection.take_messages()
        for message in messages:
            with suppress(UnicodeDecodeError):
                self.fleet.hear(message.topic, bytes(message.payload))
        return any(message.retain for message in messages)


@contextmanager
def linked(config: MqttConfig, *leaves: str) -> Iterator[Link]:
    """Follows status, model/state and `leaves`. Raises BrokerError if the first connection fails."""
    link = Link(config, leaves)
    try:
        link.open()
        yield link
    finally:
        link.close()
