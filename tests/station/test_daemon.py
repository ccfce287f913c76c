import json
import resource
from pathlib import Path

from rimsight import Inspector
from rimsight.sources.folder import FolderSource
from rimsight.station.config import StationConfig
from rimsight.station.daemon import run_station
from tests.support.broker import Listener
from tests.support.outages import feed_through_outages
from tests.support.processes import Command
from tests.support.waiting import wait_until


def names(results):
    return sorted(Path(result["source"]).name for result in results)


def test_each_file_ends_in_the_result_that_inspect_gives(station, broker, listener, pictures, model_path):
    station.feed(pictures[:5])
    station.start(mqtt={"url": broker.url}, source={"stall_seconds": 2})
    station.feed(pictures[5:])
    (station.incoming / "cut.jpg").write_bytes(pictures[0].read_bytes()[:900])
    (station.incoming / "\udce9mpty.png").touch()
    results = listener.wait_for_results(len(pictures) + 2)

    inspector = Inspector.load(model_path)
    expected = {path.name: json.loads(inspector.inspect(path).to_json()) for path in pictures}
    judged = [result for result in results if result["verdict"] != "error"]
    assert names(judged) == sorted(expected)
    for result in judged:
        assert result["defects"] == expected[result["source"].removeprefix("incoming/")]["defects"]
    assert [result["seq"] for result in results] == list(range(1, len(pictures) + 3))
    assert len(list(station.incoming.iterdir())) == len(results)

    status = listener.wait_for_status(lambda status: status["ready"])
    assert (status["provider"], status["model"]) == (inspector.provider, inspector.model.model_dump())
    health = wait_until(lambda: [h for h in listener.payloads("health") if h["seq"] == len(results)])[0]
    assert (health["verdicts"]["error"], health["waiting"], health["alarms"]) == (2, 0, {})
    assert station.stop() == 0
    listener.wait_for_status(lambda status: status["state"] == "offline")


def test_kills_and_a_broker_outage_lose_nothing(station, broker, listener, pictures, tmp_path):
    many = [tmp_path / f"{copy}-{picture.name}" for copy in range(4) for picture in pictures]
    for path, picture in zip(many, pictures * 4, strict=True):
        path.symlink_to(picture)
    station.start(mqtt={"url": broker.url}, source={"finished": "move", "move_to": "done"})
    messages = feed_through_outages(station, broker, listener, many, kills=4, broker_stops=1)
    distinct = list({json.dumps(message): message for message in messages}.values())
    assert names(distinct) == sorted(path.name for path in many)
    assert [result["seq"] for result in distinct] == list(range(1, len(many) + 1))
    assert {result["verdict"] for result in distinct} == {"fail"}
    assert sorted(path.name for path in (station.folder / "done").iterdir()) == names(distinct)
    assert list(station.incoming.iterdir()) == []


def test_a_disk_that_takes_no_writes_means_not_ready_and_loses_nothing(station, broker, listener, pictures):
    station.start(mqtt={"url": broker.url}, source={"finished": "delete"})
    listener.wait_for_status(lambda status: status["ready"])
    unlimited = resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
    station.feed(pictures)
    assert "journal_failing" in listener.wait_for_status(lambda status: not status["ready"])["alarms"]
    assert (listener.results(), len(list(station.incoming.iterdir()))) == ([], len(pictures))

    resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert names(listener.wait_for_results(len(pictures))) == sorted(path.name for path in pictures)
    listener.wait_for_status(lambda status: status["ready"])

    station.kill()
    with Listener(broker) as late:
        assert not late.wait_for_status(lambda status: status["state"] == "offline")["ready"]


def test_a_station_needs_no_broker_and_keeps_its_state_to_itself(station, pictures, tmp_path):
    station.start()
    with Command(tmp_path / "second", *station.arguments) as second:
        assert second.launch().process.wait(60) == 2
    assert "Another station is running" in second.log()
    station.feed(pictures)
    wait_until(lambda: station.output().count("\n") == len(pictures))
    assert [(line,) for line in station.output().splitlines()] == station.query("SELECT json FROM results")


def test_a_dead_thread_stops_the_station_for_a_restart(tmp_path, model_path, monkeypatch, caplog):
    monkeypatch.setattr(FolderSource, "run", lambda _: 1 / 0)
    source = {"kind": "folder", "path": tmp_path}
    config = StationConfig(station="line1", model=model_path, state_dir=tmp_path, source=source)
    assert not run_station(config, print)
    assert "the source failed" in caplog.text


def test_a_closed_standard_output_stops_the_station_with_no_traceback(tmp_path, model_path, pictures, caplog):
    def print_to_closed_pipe(_):
        raise BrokenPipeError

    source = {"kind": "folder", "path": pictures[0].parent}
    config = StationConfig(station="a", model=model_path, state_dir=tmp_path, source=source)
    assert not run_station(config, print_to_closed_pipe)
    assert "standard output" in caplog.text
    assert "Traceback" not in caplog.text
