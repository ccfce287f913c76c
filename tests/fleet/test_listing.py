import json
import signal

from rimsight.fleet.view import Fleet
from rimsight.station.config import MqttConfig
from rimsight.station.connection import connect
from tests.support.broker import Broker
from tests.support.processes import Command
from tests.support.waiting import wait_until


def status(name, **changes):
    fixed = {"state": "online", "ready": True, "epoch": "0", "provider": "cpu", "precision": "int8"}
    model = {"name": "hub", "version": 1, "sha256": "0"}
    return json.dumps({**fixed, "station": name, "model": model, "alarms": {}} | changes)


def test_the_table_shows_every_station_and_only_text(plant, broker, publish, rimsight):
    plant.add(*"ab", health_seconds=0.1)
    plant.switch_off("b")
    publish("c", "c/status", status("c", state="offline", alarms={"\x1b[2J\x9b": "x"}))
    publish("d", "d/status", "[" * 50_000)
    done = rimsight("fleet", "--wait", 30, *broker.options("viewer"))
    assert [line.split() for line in done.out.splitlines()[1:]] == [
        ["a", "online", "hub", "v1", "-", "12.5", "-"],
        ["b", "offline", "hub", "v1", "-", "-", "-"],
        ["c", "offline", "hub", "v1", "-", "-", r"\x1b[2J\x9b"],
        ["d", "unknown", "-", "-", "-", "unreadable", "status"],
    ]
    lines = rimsight("fleet", "--json", "--wait", 0, *broker.options("viewer")).out.splitlines()
    assert all(line.isprintable() for line in lines)
    assert [json.loads(line)["state"] for line in lines] == ["online", "offline", "offline", "unknown"]


def test_watching_shows_changes(plant, broker, tmp_path):
    plant.add("a")
    with Command(tmp_path / "fleet", "fleet", "--watch", *broker.options("viewer")) as watch:
        wait_until(watch.launch().output, explain=watch.log)
        plant.switch_off("a")
        wait_until(lambda: "offline" in watch.output(), explain=watch.log)
        assert watch.stop(signal.SIGINT) == 0


def test_more_stations_than_fit_in_the_default_queue(tmp_path, rimsight):
    with Broker(tmp_path / "broker") as broker:
        broker.restart("max_queued_messages 1000")
        with connect(MqttConfig(url=broker.url), "test") as connection:
            for number in range(1200):
                connection.publish(f"rimsight/s{number}/status", status(f"s{number}"), qos=0, retain=True)
            last = connection.publish("last", "")
            wait_until(lambda: connection.exchange(0.1) or last in dict(connection.take_acks()))
        assert "1,200 online" in rimsight("fleet", "--wait", 0, "--broker", broker.url).err


def test_a_station_cannot_pass_for_another():
    fleet = Fleet("rimsight")
    fleet.hear("rimsight/a/status", status("b").encode())
    fleet.hear("rimsight/line_1/status", status("line 1").encode())
    assert [(each.name, each.is_online) for each in fleet.stations()] == [("a", False), ("line 1", True)]
