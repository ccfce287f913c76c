"""Triggered stations as real processes, on pypylon's emulated camera and on video files."""

import json
import signal
import socket

import numpy as np
import psutil
from pyModbusTCP.client import ModbusClient

from rimsight.station.config import load_config
from rimsight.station.control import Request, ask
from tests.support.cameras import emulator, write_pictures, write_video
from tests.support.clock import SteppingClock
from tests.support.plc import TRIGGER, Plc, plc_table
from tests.support.waiting import wait_until
from tests.updates.rig import Engineer
from tests.updates.toy import frame, png

PATIENT = {"kind": "plc", "deadline_ms": 60_000}


def emulated(station, pictures, **settings):
    folder = write_pictures(station.folder / "served", pictures)
    source, station.environment = emulator(folder, pixel_format="RGB8Packed", **settings)
    return source


def test_a_plc_gets_each_pictures_own_verdict_through_camera_faults_with_no_broker(station):
    covered, frozen = np.zeros((64, 64, 3), np.uint8), frame("good", 9)
    pictures = [frame("good"), frame("moss"), None, covered, frame("rust"), frozen, frozen, frame("good", 1)]
    table = plc_table(classes=["rust", "moss"])
    station.start(
        source=emulated(station, pictures), plc=table, trigger=PATIENT, mqtt={"url": "mqtt://127.0.0.1:1"}
    )
    plc = Plc(table)
    plc.wait_for("ready")
    read = [plc.inspect(f"A-{number}")[0] for number in range(7)]
    assert [("pass" in each.bits, each.code, each.defect_class) for each in read] == [
        *[(True, 0, 0), (False, 0, 2), (False, 1, 0), (False, 2, 0)],
        *[(False, 0, 1), (True, 0, 0), (False, 1, 0)],
    ]
    results = station.results(7)
    assert [(r["inspection_id"], r["part_id"]) for r in results] == [
        (o.inspection_id, o.part_id) for o in read
    ]
    assert "frozen" in results[-1]["error"]
    assert "camera_camera" in station.log()

    plc.wait_for("ready")
    [capture] = psutil.Process(station.process.pid).children()
    capture.kill()
    station.wait_for_log("Camera camera: ")
    wait_until(lambda: station.log().count("camera_camera: cleared") == 2, explain=station.log)
    assert "pass" in plc.inspect("after")[0].bits
    assert plc.inspect("no such recipe", recipe=9)[0].code == 6
    assert wait_until(lambda: plc.read().heartbeat != read[0].heartbeat)

    assert plc.client.write_single_coil(0, True)
    wait_until(lambda: plc.client.read_discrete_inputs(3)[0])
    assert plc.client.read_holding_registers(100, 26)[2:] == plc.client.read_input_registers(102, 24)
    assert not plc.client.write_single_register(100, 16)
    assert not plc.client.read_input_registers(100, 27)
    with socket.create_connection(("127.0.0.1", table["port"]), 30, ("127.0.0.2", 0)) as stranger:
        assert stranger.recv(1) == b""
    station.wait_for_log("Refused 127.0.0.2")
    assert plc.client.write_single_coil(1, True)
    assert (station.stop(), len(station.results())) == (0, 10)
    assert len(list((station.folder / "state/pictures/rejects").glob("*/*[0-9].png"))) == 4


def test_an_acknowledged_trigger_has_a_result_after_a_kill(station):
    table = plc_table()
    station.start(source=emulated(station, [frame("good")], trigger_line="Line1"), plc=table, trigger=PATIENT)
    plc = Plc(table)
    plc.write(TRIGGER, "A-1")
    waiting = plc.wait_for("acknowledge")
    assert "busy" in waiting.bits
    [result] = station.restart().results(1)
    assert (result["verdict"], result["part_id"], result["inspection_id"]) == (
        "error",
        "A-1",
        waiting.inspection_id,
    )
    after = ModbusClient("127.0.0.1", table["port"]).read_input_registers(100, 1)[0]
    assert after & 0b1111110 == 0


def test_mqtt_triggers_fire_once_each_and_a_retained_one_never(station, broker, listener):
    topic = "rimsight/line1/cmd/trigger"
    listener.publish(topic, '{"part_id": "old"}', retain=True)
    source = emulated(station, [frame("good"), frame("rust")])
    station.start(source=source, trigger={"kind": "mqtt", "deadline_ms": 60_000}, mqtt={"url": broker.url})
    listener.wait_for_status(lambda status: status["ready"])
    for count, payload in enumerate([json.dumps({"part_id": "+/#"}), "", "nonsense"], 1):
        listener.publish(topic, payload)
        results = listener.wait_for_results(count)
    assert [(r["part_id"], r["verdict"]) for r in results] == [
        ("+/#", "pass"),
        (None, "fail"),
        (None, "error"),
    ]
    assert (station.stop(), station.last_seq()) == (0, 3)


def test_a_free_running_video_gives_each_frame_one_result(station):
    kinds = ["good", "rust", "good", "good", "moss"] * 8
    video = write_video(station.folder / "line.avi", [frame(kind, n) for n, kind in enumerate(kinds)])
    station.start(source={"kind": "video", "path": video}, trigger={"kind": "free", "deadline_ms": 60_000})
    station.wait_for_log("The video has ended").stop()
    assert [r["defects"][0]["label"] if r["defects"] else "good" for r in station.results()] == kinds


def test_each_frame_from_a_cameras_own_trigger_input_is_a_part(station):
    features = {"TriggerMode": "Off", "AcquisitionFrameRateEnable": True, "AcquisitionFrameRate": 10.0}
    source = emulated(station, [frame("good"), frame("rust"), None], trigger_line="Line1", features=features)
    station.start(source=source, trigger={"kind": "hardware", "deadline_ms": 60_000})
    assert [result["verdict"] for result in station.results(6)[:6]] == ["pass", "fail", "error"] * 2


def test_a_files_name_gives_its_part_id_and_recipe(station, toy):
    pattern = r"(?P<recipe>[a-z]+)_(?P<part_id>[A-Z]-\d+)"
    recipes = [{"name": "hub"}, {"name": "rim", "model": toy(is_blind=True)}]
    station.start(source={"name_pattern": pattern}, recipes=recipes)
    for name in ("hub_A-1", "rim_A-2", "cap_A-3", "stray"):
        (station.incoming / f"{name}.png").write_bytes(png("rust"))
    assert {(r["part_id"], r["recipe"], r["verdict"]) for r in station.results(4)} == {
        *[("A-1", "hub", "fail"), ("A-2", "rim", "pass"), ("A-3", None, "error"), (None, None, "error")]
    }


def test_ids_order_deadlines_and_updates_hold_while_the_clock_steps(station, tmp_path, toy, rimsight):
    clock = SteppingClock(tmp_path)
    clock.step_to("1970-01-01")
    station.environment = clock.environment
    video = write_video(tmp_path / "line.avi", [frame("good"), frame("rust")])
    trigger = {"kind": "interval", "interval_ms": 250, "deadline_ms": 60_000}
    engineer = Engineer(tmp_path / "engineer", None)
    updates = {"trusted_keys": [engineer.public_file], "probation_results": 2}
    station.start(source={"kind": "video", "path": video, "loop": True}, trigger=trigger, updates=updates)
    station.results(2)
    rimsight("install", engineer.sign(toy(), 2), "--config", station.folder / "station.toml")
    for day in ("1970-01-01", "2038-06-01", "2027-01-02"):
        clock.step_to(day)
        wait_until(lambda day=day: station.results(2)[-1]["time"].startswith(day), explain=station.log)
    settings = load_config(station.folder / "station.toml")
    wait_until(lambda: ask(settings, Request(action="report")).report.update.phase == "installed")
    assert ask(settings, Request(action="report")).report.update.shadow.frames >= 2
    assert station.stop(signal.SIGTERM) == 0
    results = station.results()
    assert (
        [r["seq"] for r in results]
        == [r["inspection_id"] for r in results]
        == list(range(1, len(results) + 1))
    )
    assert len({result["id"] for result in results}) == len(results)
    assert {result["verdict"] for result in results} >= {"pass", "fail"}
    assert not [result for result in results if "deadline" in (result["error"] or "")]
