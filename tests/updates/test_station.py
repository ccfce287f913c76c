"""Real station processes and Mosquitto."""

import itertools

import pytest

from rimsight.updates.signed_model import verify_model
from tests.support.broker import Broker, Listener
from tests.support.processes import Station
from tests.support.waiting import wait_until
from tests.updates.rig import TOPICS, write_examples
from tests.updates.toy import png

_numbers = itertools.count()


def show(station, kind):
    (station.incoming / f"{next(_numbers)}.png").write_bytes(png(kind))


def reported(listener, phase):
    return wait_until(
        lambda: [
            s for s in listener.payloads("model/state")[-1:] if (s["update"] or {}).get("phase") == phase
        ],
        explain=lambda: listener.payloads("model/state")[-1:],
    )[0]


@pytest.fixture
def line(tmp_path, toy, engineer):
    with (
        Broker(tmp_path / "broker") as broker,
        Listener(broker) as listener,
        Station(tmp_path / "line", toy()) as station,
    ):
        updates = {"trusted_keys": [engineer.public_file], "probation_results": 3, "hang_seconds": 1}
        yield station, listener, {"mqtt": {"url": broker.url}, "updates": updates}


def test_a_retained_pointer_then_a_lesson_and_a_rollback(line, engineer, toy, rimsight, tmp_path):
    station, listener, tables = line
    file = engineer.sign(toy(wrong_golden=("int8",)))
    listener.publish(f"{TOPICS}/desired", engineer.pointer(file), retain=True)
    station.start(**tables)
    reported(listener, "probation")
    status = listener.wait_for_status(lambda status: status["model"]["version"] == 2)
    assert (status["precision"], list(status["alarms"])) == ("float", ["precision"])
    for kind in ("good", "rust", "moss"):
        show(station, kind)
    reported(listener, "installed")
    assert {r["model"]["sha256"] for r in listener.wait_for_results(3)} == {
        verify_model(file, None).id.sha256
    }

    config = ["--config", station.folder / "station.toml"]
    assert (
        "New class: ink."
        in rimsight("teach", "--examples", write_examples(tmp_path / "own", "ink"), *config).err
    )
    assert "Runs toy v1" in rimsight("rollback", *config).err
    listener.wait_for_status(lambda status: status["model"]["version"] == 1 and status["model"]["lessons"])
    show(station, "ink")
    assert listener.wait_for_results(4)[-1]["defects"][0]["label"] == "ink"
    assert station.stop() == 0


def test_a_hang_on_probation_rolls_back_and_loses_no_frame(line, engineer, toy):
    station, listener, tables = line
    listener.publish(
        f"{TOPICS}/desired", engineer.pointer(engineer.sign(toy(on_poison="hangs"))), retain=True
    )
    station.start(**tables)
    reported(listener, "probation")
    show(station, "poison")
    assert station.process.wait(30) == 1
    station.restart()
    [result] = listener.wait_for_results(1)
    assert (result["verdict"], result["model"]["version"]) == ("fail", 1)
    assert "no result" in reported(listener, "rolled_back")["update"]["detail"]
    assert len(engineer.server.starts) == 1


def test_without_an_updates_table_nothing_is_stored_or_published(line, engineer, v2):
    station, listener, tables = line
    listener.publish(f"{TOPICS}/desired", engineer.pointer(v2), retain=True)
    show(station.start(mqtt=tables["mqtt"]), "rust")
    listener.wait_for_results(1)
    assert station.stop() == 0
    assert (listener.payloads("model/state"), engineer.server.starts) == ([], [])
    assert {path.name for path in station.journal.parent.iterdir()} == {"journal.sqlite", "lock", "pictures"}
