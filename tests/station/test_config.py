import shutil
from pathlib import Path

import pytest

from rimsight.errors import ConfigError
from rimsight.settings_file import read_password
from rimsight.sources.settings import FolderConfig
from rimsight.station.config import load_config

SMALLEST = """station = "line1"
model = "hub.rsm"
state_dir = "state"

[source]
kind = "folder"
path = "incoming"

[mqtt]
url = "mqtt://127.0.0.1:1883"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "station.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "station.toml")

    (tmp_path / "hub.rsm").touch()
    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(SMALLEST)
    assert (config.model, config.source.path) == (tmp_path / "hub.rsm", tmp_path / "incoming")
    assert (config.source.finished, config.mqtt.protocol) == ("keep", "5")


def test_a_file_saved_by_notepad_reads_the_same(load):
    assert load(SMALLEST.replace("\n", "\r\n"), "utf-8-sig") == load(SMALLEST)


def test_the_example_is_valid(load, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "deploy/station.example.toml", tmp_path)
    assert load_config(tmp_path / "station.example.toml").station == "line1-cam1"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("state_dir", "statedir", "statedir is not a setting. Did you mean state_dir?"),
        ("url", "URL", "mqtt.URL is not a setting. Did you mean url?"),
        ("[mqtt]", "[mqt]", "Did you mean mqtt?"),
        ("[mqtt]", "[[mqtt]]", "headed [mqtt]"),
        ("[mqtt]", "[mqtt]\nworkers = 2", "It belongs at the top"),
        ("[source]", "finished = 'keep'\n[source]", "It belongs under [source]"),
        ("[source]", "workers = 0\n[source]", "workers: should be greater than or equal to 1"),
        ("[source]", "workers = true\n[source]", "workers: should be a valid integer"),
        ("[source]", "provider = 'gpu'\n[source]", "'cuda' or 'tensorrt', not 'gpu'"),
        ("[mqtt]", "stall_seconds = nan\n[mqtt]", "source.stall_seconds"),
        ("[mqtt]", "finished = 'move'\n[mqtt]", "move_to"),
        ("[mqtt]", "finished = 'move'\nmove_to = 'incoming/done'\n[mqtt]", "outside path"),
        ("[mqtt]", "[mqtt]\nprefix = 'plant/#'", "mqtt.prefix"),
        ("[mqtt]", "[mqtt]\nca_file = 'hub.rsm'", "mqtts://"),
        ("[mqtt]", "[mqtt]\npassword_file = 'hub.rsm'", "needs a username"),
        ("mqtt://", "", "mqtt.url: write it as mqtt://HOST:1883"),
        (":1883", ":port", "mqtt.url"),
        ("hub.rsm", "other.rsm", "other.rsm is not a file"),
        ("incoming", "", "source.path: give a path"),
        ("incoming", r"pictures\new", "backslash"),
        ('"incoming"', r"'\\nas\in'", "a path on this PC"),
        ("incoming", "D:/in", "a path on this PC"),
        ("incoming", "$HOME/in", "a path on this PC"),
        ("incoming", "~nobody here/in", "user who does not exist"),
        ("incoming", r"C:\Users", "Write a path with /"),
        ('"incoming"', "\u201cin\u201d", "curly quotes"),
        ("[mqtt]", "stall_seconds = 0,5\n[mqtt]", "with a point"),
        ("[mqtt]", 'name_pattern = "\\b(?P<part_id>.)"\n[mqtt]', "'single quotes'"),
        pytest.param('"line1"', "[" * 5000, "nested too deeply", id="nested"),
        ("state_dir", "a." * 32 + "a", "more than 32 parts"),
        ('"line1"', "line1", "line 1"),
        ('"line1"', '" "', "station: "),
    ],
)
def test_a_mistake_is_named(load, right, wrong, message):
    with pytest.raises(ConfigError) as refusal:
        load(SMALLEST.replace(right, wrong))
    assert message in str(refusal.value)


def test_a_password_file_has_one_line(tmp_path, caplog):
    (tmp_path / "password").write_bytes(b"hunter2 \r\n  \r\n")
    assert read_password(tmp_path / "password") == "hunter2 "
    assert "ends with a space" in caplog.text
    (tmp_path / "password").write_text("anna\nhunter2\n")
    with pytest.raises(ConfigError, match="more than one line"):
        read_password(tmp_path / "password")


def test_another_encoding_is_named(load):
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        load(SMALLEST, "utf-16")


@pytest.mark.parametrize("text", [SMALLEST + 'password = "hunter2"', SMALLEST.replace("//", "//me:hunter2@")])
def test_a_password_in_the_file_is_refused_and_not_repeated(load, text):
    with pytest.raises(ConfigError, match=r"password.file") as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("example", ["plc", "two-cameras", "rtsp"])
def test_the_camera_examples_are_valid(load, tmp_path, example):
    (tmp_path / "secrets").mkdir()
    for name in ("side.rsm", "hub-19-roi.png", "secrets/camera-password"):
        (tmp_path / name).touch()
    assert load((Path(__file__).parents[2] / f"deploy/examples/{example}.toml").read_text()).cameras


CAMERA = 'station = "a"\nmodel = "hub.rsm"\nstate_dir = "state"\n[[source]]\nkind = "usb"\n'
PLC = '[plc]\nbind = "127.0.0.1"\nallowed_clients = ["127.0.0.1"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + PLC, "need a camera"),
        (SMALLEST.replace("folder", "basler"), "kind should be one of folder, usb"),
        (SMALLEST.replace("[mqtt]", "name_pattern = '(.*)'\n[mqtt]"), "name its groups"),
        (CAMERA + '[[source]]\nkind = "usb"', "two cameras have the name camera"),
        (CAMERA + "exposure = 5", "Did you mean exposure_us?"),
        (CAMERA + '[trigger]\nkind = "mqtt"', "needs an [mqtt] table"),
        (CAMERA + '[trigger]\nkind = "interval"', "interval_ms"),
        (CAMERA + '[trigger]\nkind = "hardware"', "needs a trigger_line"),
        (CAMERA + '[trigger]\nkind = "free"\n' + PLC, 'trigger.kind = "plc"'),
        (CAMERA + PLC.replace('["127.0.0.1"]', '["plc.local"]'), "plc.allowed_clients"),
        (CAMERA + PLC + '[[recipes]]\nname = "a"', "needs a number"),
        (CAMERA + PLC + '[[recipes]]\nname = "a"\nnumber = 1\ncameras.top = {}', "names the camera top"),
        (CAMERA + '[[recipes]]\nname = "a"', "nothing would choose a recipe"),
        (SMALLEST + '[[recipes]]\nname = "a"', "nothing would choose a recipe"),
        (CAMERA + '[[recipes]]\nname = "a"\nroi = "x"', "Write it as inspection.roi."),
        (CAMERA + '[[recipes]]\nname = "a"\ninspection.rules = {}', "[[recipes.inspection.rules]]"),
        (CAMERA + "delay_ms = 400\n[trigger]\ndeadline_ms = 300\n" + PLC, "above its delay_ms"),
        (CAMERA + PLC + 'classes = ["rust", "Rust"]', "each class once"),
        (CAMERA + PLC + 'classes = "rust"', "write it as a list"),
        (CAMERA + PLC.replace('1"\n', '1:502"\n'), "with no port"),
        (CAMERA + 'name = "top cam"', "with no spaces"),
        (CAMERA + '[[recipes]]\nname = "a"\ncameras.camera.modle = "x"', "Did you mean model?"),
    ],
)
def test_a_mistake_in_a_line_is_named(load, text, message):
    with pytest.raises(ConfigError) as refusal:
        load(text)
    assert message in str(refusal.value)


def test_a_name_pattern_may_hold_a_wide_space():
    pattern = "(?P<part_id>.+)\N{IDEOGRAPHIC SPACE}top"
    assert FolderConfig(kind="folder", path="in", name_pattern=pattern).name_pattern == pattern
