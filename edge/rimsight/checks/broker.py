"""Whether the broker lets a station in, and what its ACL allows, without disturbing anyone who listens."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import VariableByteIntegers
from paho.mqtt.reasoncodes import ReasonCode

from rimsight.checks.finding import Said
from rimsight.errors import BrokerError
from rimsight.station import topics
from rimsight.station.config import MqttConfig, StationConfig
from rimsight.station.connection import Connection, connect

_ANSWER_SECONDS = 5.0
_PUBLISH_QOS_2, _PUBREC = 0x34, 0x50
_LENGTHS: Any = VariableByteIntegers


@contextmanager
def _visit(mqtt: MqttConfig) -> Iterator[Connection]:
    """With no will and a client id of its own: the station's would throw the station out."""
    with connect(mqtt, f"rimsightdoctor{os.urandom(4).hex()}") as connection:
        yield connection
        connection.disconnect()


def check_login(mqtt: MqttConfig) -> Iterator[Said]:
    with _visit(mqtt):
        yield (
            "ok",
            f"{mqtt.url} accepts {mqtt.username or 'a client without a name'}, over MQTT {mqtt.protocol}.",
        )


def check_publishing(config: StationConfig, mqtt: MqttConfig) -> Iterator[Said]:
    root = topics.topic(mqtt.prefix, config.station, "")
    leaves = [topics.RESULT, topics.defect("unknown"), topics.STATUS, topics.HEALTH]
    leaves += [topics.MODEL_STATE] * bool(config.updates.trusted_keys)
    if mqtt.protocol != "5":
        yield (
            "unchecked",
            "MQTT 3.1.1 hides a refusal to publish. See with `rimsight watch` that results arrive.",
        )
        return
    with _visit(mqtt) as connection:
        try:
            codes = {leaf: _offer(connection, root + leaf, number) for number, leaf in enumerate(leaves, 1)}
        except (BrokerError, OSError):
            yield "unchecked", "The broker hung up on the trial: it has no QoS 2, or that is how it refuses."
            return
    if refused := [f"{root}{leaf} ({code})" for leaf, code in codes.items() if code.is_failure]:
        yield "fail", f"The broker refuses {', '.join(refused)}. {_fix(config, mqtt, 'write')}"
    else:
        yield "ok", f"May publish {', '.join(leaves)} under {root}."


def check_hearing(config: StationConfig, mqtt: MqttConfig) -> Iterator[Said]:
    root = topics.topic(mqtt.prefix, config.station, "")
    leaves = [topics.REPLAY, *[topics.TRIGGER] * (config.triggering.kind == "mqtt")]
    leaves += [topics.DESIRED, topics.KEYS] * bool(config.updates.trusted_keys)
    with _visit(mqtt) as connection:
        refused = [root + leaf for leaf in leaves if not connection.subscribe(root + leaf)]
        connection.exchange(0.2)
        heard = {message.topic.removeprefix(root) for message in connection.take_messages()}
    if refused:
        yield "fail", f"The broker refuses {', '.join(refused)}. {_fix(config, mqtt, 'read')}"
        return
    if heard:
        yield "ok", f"Hears {', '.join(sorted(heard))}."
    if unheard := [leaf for leaf in leaves if leaf not in heard]:
        doubt = "Mosquitto grants that even where its ACL denies reading, so send a command to be sure."
        yield "unchecked", f"May subscribe to {', '.join(unheard)}. {doubt}"


def _fix(config: StationConfig, mqtt: MqttConfig, access: str) -> str:
    name = topics.topic_safe(config.station)
    hint = f" The ACL that comes with Rimsight expects the username {name}." * (mqtt.username != name)
    return f"Give this login {access} access in its ACL.{hint}"


def _offer(connection: Connection, topic: str, number: int) -> ReasonCode:
    """Begins a QoS 2 publish and never releases it: Mosquitto judges it by the ACL, and delivers nothing.

    paho would release it, so the packet is made here. For brokers that deliver early, it is empty and
    not retained.
    """
    name = topic.encode()
    body = len(name).to_bytes(2) + name + number.to_bytes(2) + b"\0"
    socket = connection.stream()
    socket.settimeout(_ANSWER_SECONDS)
    with socket.makefile("rwb") as stream:

        def read(count: int) -> bytes:
            if len(data := stream.read(count) or b"") < count:
                raise BrokerError("The broker closed the connection.")
            return data

        stream.write(bytes([_PUBLISH_QOS_2]) + _LENGTHS.encode(len(body)) + body)
        stream.flush()
        kind, length = read(1)[0], read(1)
        while length[-1] & 0x80:
            length += read(1)
        answer = read(_LENGTHS.decode(length)[0])
    if kind != _PUBREC:
        raise BrokerError("The broker did not answer the trial.")
    return ReasonCode(PacketTypes.PUBREC, identifier=answer[2] if len(answer) > 2 else 0)
