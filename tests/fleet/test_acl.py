import pytest

from rimsight.errors import BrokerError
from rimsight.station.config import MqttConfig
from rimsight.station.connection import connect
from tests.support.waiting import wait_until

REPORTS = ["result", "defect/dent", "status", "health", "model/state"]
ORDERS = ["model/desired", "model/keys", "cmd/replay"]
TOPICS = [f"{owner}/{leaf}" for owner in ("a", "b", "viewer", "engineer") for leaf in REPORTS + ORDERS]


def of(owners, leaves):
    return {f"{owner}/{leaf}" for owner in owners for leaf in leaves}


def written(broker, user):
    with connect(MqttConfig(**broker.login(user)), "test") as connection:
        allowed = set()
        for topic in TOPICS:
            connection.publish(f"rimsight/{topic}", "x", retain=True)
            [(_, code)] = wait_until(lambda: connection.exchange(0.1) or connection.take_acks())
            allowed |= set() if code.is_failure else {topic}
    return allowed


def read(broker, user):
    with connect(MqttConfig(**broker.login(user)), "test") as connection:
        connection.subscribe("#", qos=0)
        connection.subscribe("answered-after-the-retained-messages")
        return {message.topic.removeprefix("rimsight/") for message in connection.take_messages()}


def test_each_role_writes_and_reads_only_its_own(broker):
    assert written(broker, "a") == of("a", REPORTS)
    assert written(broker, "b") == of("b", REPORTS)
    assert written(broker, "viewer") == set()
    assert written(broker, "engineer") == of(["a", "b", "viewer"], ORDERS)
    assert read(broker, "a") == of("a", ORDERS)
    assert read(broker, "viewer") == of("ab", REPORTS)
    assert read(broker, "engineer") >= of("ab", REPORTS + ORDERS)


def test_nobody_connects_without_a_login(broker):
    config = MqttConfig(url=broker.url, ca_file=broker.ca_file)
    with pytest.raises(BrokerError, match="refused"), connect(config, "test"):
        pass
