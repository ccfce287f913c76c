import json
import shutil
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.support.broker import Broker, Listener, free_port
from tests.support.cameras import write_video
from tests.support.plant_broker import PlantBroker
from tests.support.processes import Command
from tests.support.waiting import wait_until
from tests.updates.toy import frame


@pytest.fixture
def doctor(rimsight):
    def run(*options):
        finished, found = rimsight("doctor", "--json", *options), {}
        for line in map(json.loads, finished.out.splitlines()):
            found[line["check"]] = found.get(line["check"], "") + f"{line['status']}: {line['message']} "
        assert finished.status == any("fail: " in said for said in found.values()), finished
        return found

    return run


def failed(found):
    return {check for check, said in found.items() if "fail: " in said}


def test_a_sound_station_passes_and_is_left_as_it_was(toy, doctor):
    assert not failed(doctor())
    assert not toy.state_dir.exists()


def test_each_fault_gets_its_line(toy, doctor, tmp_path, monkeypatch):
    toy.judge("rust", time="2069-01-01T00:00:00.000Z")
    assert "newest result is from 206" in doctor()["clock"]
    toy.configure(mqtt={"url": f"mqtt://127.0.0.1:{free_port()}"})
    Path("toy.rsm").write_text("spoilt")
    Path("incoming").rmdir()
    (toy.state_dir / "journal.sqlite").write_text("spoilt" * 1000)
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.dist-info").mkdir()
        (tmp_path / f"{name}-1.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    found = doctor()
    assert failed(found) == {"models", "folder", "broker", "journal", "provider", "disk room"}
    assert "itself" not in str(found)
    toy.configure(wrokers=2)
    assert "Did you mean workers?" in doctor()["config"]
    toy.configure(web={"cert_file": "toy.rsm"})
    assert "fail: Cannot use web.cert_file" in doctor()["config"]


def test_cameras_and_the_plc_address(toy, doctor):
    cameras = [
        {"kind": "video", "name": "top", "path": write_video(Path("a.avi"), [frame("rust")])},
        {"kind": "usb", "name": "side", "device": "unplugged"},
    ]
    with socket.create_server(("127.0.0.1", 0)) as other:
        plc = {"bind": "127.0.0.1", "port": other.getsockname()[1], "allowed_clients": ["127.0.0.1"]}
        toy.configure(source=cameras, plc=plc | {"classes": ["Rust", "mos", "unknown"]})
        found = doctor("--save", "frames")
    assert failed(found) == {"camera side", "plc"}
    assert "Another program" in found["plc"]
    assert (found["models"].count("warn: "), "Did you mean moss?" in found["models"]) == (1, True)
    assert "verdict on this frame is fail" in found["camera top"]
    assert np.array_equal(cv2.imread("frames/top.png")[..., ::-1], frame("rust"))


def test_the_shipped_acl(toy, doctor, tmp_path):
    with PlantBroker(tmp_path / "broker", ["line1", "line2"]) as broker:

        def found(user, **mqtt):
            toy.configure(mqtt=broker.login(user) | mqtt)
            return doctor()

        own = found("line1")
        assert not failed(own)
        assert own["acl publish"].startswith("ok")
        assert own["acl commands"].startswith("unchecked")
        refused = found("line2")["acl publish"]
        assert refused.startswith("fail")
        assert all(f"line1/{leaf}" in refused for leaf in ("result", "defect/", "status", "health"))
        assert found("line2", protocol="3.1.1")["acl publish"].startswith("unchecked")
        assert failed(found("stranger")) == {"broker"}


def test_a_running_station_is_asked_and_nobody_hears_the_trial(toy, doctor, tmp_path):
    with Broker(tmp_path / "broker") as broker, Listener(broker) as listener:
        camera = {"kind": "usb", "device": "unplugged"}
        toy.configure(source=camera, trigger={"kind": "mqtt"}, mqtt={"url": broker.url})
        with Command(tmp_path / "run", "run", "--config", toy.toml).launch() as station:
            station.wait_for_log("is running")
            listener.wait_for_status(lambda status: status["state"] == "online")
            found = doctor()
            listener.publish("end", "1")
            wait_until(lambda: ("end", b"1") in listener.messages)
            assert all(payload for _, payload in listener.messages)
            assert not listener.results()
            assert {status["state"] for status in listener.payloads("status")} == {"online"}
    assert failed(found) == {"camera camera"}
    assert "is running" in found["station"]
    assert found["acl publish"].startswith("ok")
