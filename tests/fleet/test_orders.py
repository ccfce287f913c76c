import pytest

from rimsight.fleet.link import linked
from rimsight.fleet.orders import ANY_COUNTER, ANY_STATION, Orders
from rimsight.station.config import MqttConfig
from rimsight.updates.keys import read_private_key, write_key_pair
from rimsight.updates.statements import KeyChange
from tests.support.waiting import wait_until


def test_a_release_is_rolled_back_once_and_never_offered_again(plant, v2, signing, rimsight):
    plant.add(*"abc")
    assert rimsight("rollout", v2, "--skip", "c", *signing).status == 0
    done = rimsight("rollback", "--release", 2, *signing)
    assert (done.status, plant.releases()) == (0, dict.fromkeys("abc", 1))
    assert "a, b: runs hub v1." in done.err
    assert rimsight("rollback", "--station", "a", *signing).status == 0
    assert plant.stations["a"].orders[-1].model.release == 2
    assert "Halted" in rimsight("rollout", v2, *signing).err
    assert not plant.stations["c"].orders


def test_a_refused_rollback_is_reported_and_withdrawn(plant, signing, rimsight, retained):
    plant.add("a")
    done = rimsight("rollback", "--station", "a", *signing)
    assert done.status == 1
    assert "a: refused. There is no earlier model" in done.err
    assert not retained()["a"].desired


def test_a_station_that_was_off_follows_a_whole_rotation(plant, signing, rimsight, retained, tmp_path):
    new = write_key_pair(tmp_path / "new.key", tmp_path / "new.pub", None)
    plant.add(*"ab")
    plant.switch_off("b")
    for _ in range(2):
        assert "1 of 2 stations obeyed" in rimsight("keys", "--add", tmp_path / "new.pub", *signing).err
    done = rimsight("keys", "--revoke", tmp_path / "k.pub", *signing, "--key", tmp_path / "new.key")
    assert f"a: trusts {new[:12]}." in done.err
    plant.switch_on("b")
    wait_until(lambda: plant.stations["b"].trusted == {new})
    done = rimsight("keys", "--add", tmp_path / "k.pub", *signing)
    assert "a, b: refused" in done.err
    assert len(retained()["b"].keys.splitlines()) == 2


def test_orders_are_left_again_on_a_broker_that_forgot_them(broker, public_key, tmp_path, retained):
    with linked(MqttConfig(**broker.login("engineer")), "model/keys") as link:
        orders = Orders(link, read_private_key(tmp_path / "k.key"), KeyChange)
        orders.send({"a": KeyChange(stations=ANY_STATION, counter=ANY_COUNTER, add=("0" * 64,))})
        broker.stop()
        (broker.folder / "mosquitto.db").unlink()
        broker.start()
        wait_until(lambda: link.listen() and link.connections == 2)
        orders.follow_up()
    assert retained()["a"].keys == orders.sent["a"].payload


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rollback"], "Say what to roll back"),
        (["rollback", "--release", 9], "No station has release 9"),
        (["rollback", "--station", "f"], "f has reported no model"),
        (["keys"], "Nothing would change"),
    ],
)
def test_bad_input_is_named(signing, rimsight, arguments, message):
    done = rimsight(*arguments, *signing)
    assert done.status == 2
    assert message in done.err


def test_a_rollback_that_lacks_its_key_never_falls_on_the_local_station(rimsight):
    done = rimsight("rollback", "--station", "a")
    assert done.status == 2
    assert "Give --key" in done.err
