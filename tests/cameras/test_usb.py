"""No real USB camera is used: sysfs is a made-up tree, and the controls are simulated."""

import cv2
import pytest

from rimsight.errors import CameraError
from rimsight.sources.cameras.settings import CameraConfig
from rimsight.sources.cameras.usb import configure, find_device
from tests.support.waiting import wait_until


def plug(root, port, first_node, serial=None, is_usb=True):
    """As uvcvideo does it: a node for pictures, and one for metadata."""
    interface = root / "sys/devices" / port / f"{port}:1.0"
    interface.mkdir(parents=True)
    if is_usb:
        (interface.parent / "idVendor").write_text("046d\n")
    if serial:
        (interface.parent / "serial").write_text(f"{serial}\n")
    for index in range(2):
        node = root / f"sys/class/video4linux/video{first_node + index}"
        node.mkdir(parents=True)
        (node / "index").write_text(f"{index}\n")
        (node / "device").symlink_to(interface)


def test_the_only_usb_camera_needs_no_serial(tmp_path):
    plug(tmp_path, "codec", 0, is_usb=False)
    with pytest.raises(CameraError, match="No camera was found"):
        find_device(None, tmp_path)
    plug(tmp_path, "1-1", 2)
    assert find_device(None, tmp_path) == tmp_path / "dev/video2"


def test_a_serial_must_match_exactly_one_camera(tmp_path):
    for number, serial in enumerate(["A1", "A12", "0001", "0001"]):
        plug(tmp_path, f"1-{number}", 2 * number, serial)
    assert find_device("A12", tmp_path) == tmp_path / "dev/video2"
    for serial, cause in [(None, "4 cameras"), ("A", 'Found: .*"A1", "A12"'), ("0001", "set device instead")]:
        with pytest.raises(CameraError, match=cause):
            find_device(serial, tmp_path)


class Controls(dict):
    """Like V4L2, takes the nearest value without complaint."""

    def set(self, control, value):
        self[control] = min(
            value, {cv2.CAP_PROP_GAIN: 100, cv2.CAP_PROP_FRAME_WIDTH: 640}.get(control, value)
        )
        return True


def test_exposure_is_set_in_v4l2s_unit_with_the_automatic_off():
    controls = Controls()
    configure(controls, CameraConfig(kind="usb", exposure_us=5000))
    assert list(controls.items()) == [(cv2.CAP_PROP_AUTO_EXPOSURE, 1), (cv2.CAP_PROP_EXPOSURE, 50)]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"gain": 101}, "gain = 101"), ({"width": 800, "height": 600}, "800 x 600")]
)
def test_a_setting_that_was_quietly_changed_is_refused(settings, cause):
    with pytest.raises(CameraError, match=cause):
        configure(Controls(), CameraConfig(kind="usb", **settings))


def test_a_device_that_is_missing_or_no_camera_raises_an_alarm(start, tmp_path):
    camera = start({"kind": "usb", "device": tmp_path / "video0"})
    assert "does not exist" in wait_until(camera.alarm)
    (tmp_path / "video0").touch()
    wait_until(lambda: "is not a camera" in camera.alarm(), explain=camera.alarm)
