import sys

import pytest

from rimsight.alarms import Alarms
from rimsight.errors import ConfigError
from rimsight.settings_file import read_settings
from rimsight.sources.cameras.camera import Camera
from rimsight.sources.cameras.settings import CameraConfig


def read(tmp_path, text):
    (tmp_path / "camera.toml").write_text(text.replace("; ", "\n"))
    return read_settings(tmp_path / "camera.toml", CameraConfig)


def test_features_keep_their_order_and_type(tmp_path):
    config = read(tmp_path, 'kind = "pylon"; [features]; Width = 64; ReverseX = true; Gamma = 1.0; A = "1"')
    assert repr(config.features) == "{'Width': 64, 'ReverseX': True, 'Gamma': 1.0, 'A': '1'}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('kind = "usb"; trigger_line = "Line1"', 'kind = "usb" has no trigger_line'),
        ('kind = "pylon"; loop = false', "has no loop"),
        ('kind = "genicam"', "needs producer"),
        ('kind = "video"; path = "missing.avi"', "is not a file"),
        ('kind = "usb"; serial = "A"; device = "video0"', "not both"),
        ('kind = "usb"; width = 640', "both width and height"),
        ('kind = "usb"; pixel_format = "Mono8"', "four letters"),
        ('kind = "pylon"; serial = 123', "in quotes"),
        ('kind = "pylon"; exposure_us = nan', "exposure_us"),
        ('kind = "pylon"; features = {Width = [1]}', "features.Width: give text"),
        ('kind = "rtsp"; url = "http://127.0.0.1/a"', "rtsp://HOST"),
        ('kind = "rtsp"; url = "rtsp://127.0.0.1:hunter2/a"', "rtsp://HOST"),
        ('kind = "rtsp"; url = "rtsp://me:hunter2/x@127.0.0.1/a"', "set username and password_file"),
        ('kind = "rtsp"; url = "rtsp://127.0.0.1/a"; password_file = "camera.toml"', "needs a username"),
    ],
)
def test_a_mistake_is_explained(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause) as refusal:
        read(tmp_path, text)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypylon", None)
    with pytest.raises(ConfigError, match="needs the extra pylon"):
        Camera(CameraConfig(kind="pylon"), Alarms())
