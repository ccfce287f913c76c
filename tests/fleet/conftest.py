import pytest

from rimsight.fleet.link import linked
from rimsight.station.config import MqttConfig
from rimsight.station.connection import connect
from rimsight.updates.keys import read_private_key, write_key_pair
from tests.support.plant_broker import PlantBroker
from tests.support.simulated_stations import SimulatedPlant, signed_stand_in
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def _no_lingering(monkeypatch):
    """Mosquitto answers in order, so these waits would only make the suite slow."""
    monkeypatch.setattr("rimsight.fleet.link._QUIET_SECONDS", 0)
    monkeypatch.setattr("rimsight.fleet.rollout._SETTLE_SECONDS", 0.2)


@pytest.fixture
def broker(tmp_path):
    with PlantBroker(tmp_path / "broker", "abcdef") as broker:
        yield broker


@pytest.fixture
def public_key(tmp_path):
    return write_key_pair(tmp_path / "k.key", tmp_path / "k.pub", None)


@pytest.fixture
def plant(broker, public_key, tmp_path):
    with SimulatedPlant(broker, public_key, tmp_path) as plant:
        yield plant


@pytest.fixture
def v2(tmp_path, public_key):
    return signed_stand_in(tmp_path / "v2.rsm", read_private_key(tmp_path / "k.key"), 2)


@pytest.fixture
def signing(broker, tmp_path, public_key):
    """The options of a command that sends orders. The timeout only ends a hang."""
    return ["--key", tmp_path / "k.key", "--timeout", 60, *broker.options()]


@pytest.fixture
def publish(broker):
    """Retains a payload as some user. Returns whether the broker allowed it."""

    def publish(user, topic, payload):
        with connect(MqttConfig(**broker.login(user)), "test") as connection:
            connection.publish(f"rimsight/{topic}", payload, retain=True)
            [(_, code)] = wait_until(lambda: connection.exchange(0.1) or connection.take_acks())
        return not code.is_failure

    return publish


@pytest.fixture
def retained(broker):
    def retained(user="engineer"):
        with linked(MqttConfig(**broker.login(user)), "model/desired", "model/keys") as link:
            return link.fleet

    return retained
