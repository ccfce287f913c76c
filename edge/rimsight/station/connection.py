"""One connection to a broker, driven by its owner's thread.

paho's own thread dies unseen on an exception, and its queue resends behind the journal's back. So there is
no paho thread here, and a connection that is lost is thrown away with all that it held.
"""

import select
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from rimsight import limits
from rimsight.errors import BrokerError, ConfigError
from rimsight.settings_file import read_password
from rimsight.station.config import MqttConfig
from rimsight.wakeup import Wakeup

_ANSWER_SECONDS = 5.0
_WINDOW = 20  # MQTT 3.1.1 brokers do not state their limit, and this is the usual one.
_PACKET_OVERHEAD_BYTES = 16


@dataclass(frozen=True)
class Credentials:
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None


def load_credentials(config: MqttConfig) -> Credentials:
    password = read_password(config.password_file) if config.password_file else None
    if not config.uses_tls:
        return Credentials(password, None)
    try:
        tls = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            # With no password at all, OpenSSL would wait at a prompt for an encrypted key.
            tls.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        files = ", ".join(str(path) for path in (config.ca_file, config.cert_file, config.key_file) if path)
        raise ConfigError(f"Cannot use {files} ({error}). Give PEM files, with an unencrypted key.") from None
    return Credentials(password, tls)


class Connection:
    """Every method raises BrokerError once the connection is lost."""

    def __init__(self, config: MqttConfig, client: paho.Client) -> None:
        self.window = _WINDOW
        self.packet_bytes = limits.MQTT_PACKET_BYTES
        self._config = config
        self._client = client
        self._connack: ReasonCode | None = None
        self._suback: ReasonCode | None = None
        self._acks: list[tuple[int, ReasonCode]] = []
        self._messages: list[paho.MQTTMessage] = []
        client.on_connect = lambda _c, _u, _flags, code, properties: self._note_connack(code, properties)
        client.on_subscribe = lambda _c, _u, _mid, codes, _p: self._note_suback(codes[0])
        client.on_publish = lambda _c, _u, mid, code, _p: self._acks.append((mid, code))
        client.on_message = lambda _c, _u, message: self._messages.append(message)

    def open(self) -> None:
        try:
            self._client.connect(*self._config.address, keepalive=self._config.keepalive_seconds)
            self.stream().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"Cannot trust the broker at {self._config.url}: {error.verify_message.rstrip('.')}. Give "
                "its authority as ca_file or --ca-file, and use the host name that is in its certificate."
            ) from None
        except OSError as error:
            raise BrokerError(f"Cannot reach the broker at {self._config.url}: {error}.") from None
        self._await_answer(lambda: self._connack)

    @property
    def local_address(self) -> str:
        """This machine's address on the way to the broker."""
        return str(self.stream().getsockname()[0])

    def subscribe(self, topic: str, qos: int = 1) -> bool:
        """Whether the broker allows it."""
        self._suback = None
        self._client.subscribe(topic, qos=qos)
        return not self._await_answer(lambda: self._suback).is_failure

    def fits(self, topic: str, payload: str) -> bool:
        return len(topic.encode()) + len(payload.encode()) + _PACKET_OVERHEAD_BYTES <= self.packet_bytes

    def publish(self, topic: str, payload: str | bytes, *, qos: int = 1, retain: bool = False) -> int:
        """Returns the message id that the acknowledgement will carry."""
        sent = self._client.publish(topic, payload, qos, retain)
        self._check(sent.rc)
        return sent.mid

    def take_acks(self) -> list[tuple[int, ReasonCode]]:
        acks, self._acks = self._acks, []
        return acks

    def take_messages(self) -> list[paho.MQTTMessage]:
        messages, self._messages = self._messages, []
        return messages

    def exchange(self, timeout: float, wakeup: Wakeup | None = None) -> None:
        """Waits for traffic, then reads and writes what it can."""
        stream = self.stream()
        # TLS can hold decrypted bytes that select does not see.
        buffered = isinstance(stream, ssl.SSLSocket) and stream.pending() > 0
        readable, writable, _ = select.select(
            [stream.fileno(), wakeup.fileno()] if wakeup else [stream.fileno()],
            [stream] if self._client.want_write() else [],
            [],
            0 if buffered else timeout,
        )
        if wakeup and wakeup.fileno() in readable:
            wakeup.clear()
        if buffered or stream.fileno() in readable:
            self._check(self._client.loop_read())
        if writable:
            self._check(self._client.loop_write())
        self._check(self._client.loop_misc())

    def disconnect(self) -> None:
        """Leaves without setting off the last will."""
        self._client.disconnect()

    def stream(self) -> socket.socket:
        stream = self._client.socket()
        if not isinstance(stream, socket.socket):
            raise self._lost()
        return stream

    def _check(self, status: int) -> None:
        if status != paho.MQTT_ERR_SUCCESS:
            raise self._lost()

    def _lost(self) -> BrokerError:
        broker = f"The broker at {self._config.url}"
        if self._connack is None or self._connack.is_failure:
            return BrokerError(
                f"{broker} refused the connection: {self._connack or 'no reason given'}. Check the username, "
                "password and certificates. Use mqtts:// for TLS, and protocol 3.1.1 where MQTT 5 is missing."
            )
        return BrokerError(f"{broker} closed the connection, or stopped answering.")

    def _await_answer(self, answer: Callable[[], ReasonCode | None]) -> ReasonCode:
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (code := answer()) is None:
            if time.monotonic() > deadline:
                raise BrokerError(f"The broker at {self._config.url} does not answer.")
            self.exchange(0.5)
        return code

    def _note_connack(self, code: ReasonCode, properties: Properties | None) -> None:
        self._connack = code
        self.window = min(self.window, getattr(properties, "ReceiveMaximum", self.window))
        self.packet_bytes = min(
            self.packet_bytes, getattr(properties, "MaximumPacketSize", self.packet_bytes)
        )

    def _note_suback(self, code: ReasonCode) -> None:
        self._suback = code


@contextmanager
def connect(config: MqttConfig, client_id: str, will: tuple[str, str] | None = None) -> Iterator[Connection]:
    """`will` is a topic and a payload, which the broker retains if the connection breaks."""
    # Read anew each time, so that a renewed certificate or password needs no restart.
    credentials = load_credentials(config)
    protocol = paho.MQTTv5 if config.protocol == "5" else paho.MQTTv311
    client = paho.Client(
        CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
    )
    client.connect_timeout = _ANSWER_SECONDS
    client.max_inflight_messages = 0
    if config.username:
        client.username_pw_set(config.username, credentials.password)
    if credentials.tls:
        client.tls_set_context(credentials.tls)
    if will:
        client.will_set(*will, qos=1, retain=True)
    connection = Connection(config, client)
    try:
        connection.open()
        yield connection
    finally:
        if stream := client.socket():
            stream.close()
