import time
from contextlib import closing

import pytest

from rimsight.sources.cameras.genicam_driver import GenicamDriver, frames_between
from rimsight.sources.cameras.gentl_device import GentlDevice
from rimsight.sources.cameras.messages import News
from tests.support.cameras import simulated_producer
from tests.support.waiting import wait_until


def table(**settings):
    return {"kind": "genicam", "producer": simulated_producer(), "allow_repeats": True, **settings}


def test_the_serial_chooses_the_camera(start):
    for serial in range(2):  # their balls are red and green
        frame = start(table(serial=str(serial))).when_ready().frame()
        assert frame.shape == (400, 400, 3)
        assert frame.sum(axis=(0, 1)).argmax() == serial


def test_settings_are_made_again_after_a_loss(start):
    camera = start(table(serial="2", pixel_format="Mono8", features={"Width": 240})).when_ready()
    first = camera.process()
    first.kill()
    assert camera.reopened_after(first).frame().shape == (400, 240)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"serial": "7"}, 'No camera has the serial "7". Found: "0", "1", "2".'),
        ({"serial": "0", "exposure_us": 500}, "refuses ExposureTime = 500: it has no such feature"),
        ({"producer": __file__}, "cannot be loaded"),
    ],
)
def test_what_cannot_be_done_is_named(start, settings, cause):
    assert cause in wait_until(start(table(**settings)).alarm)


def test_frames_that_found_no_buffer_are_counted():
    heard = []

    def counted():
        return sum(message.count for message in heard)

    def hear_until_skipped():
        time.sleep(1)  # the reader stalls, and the buffers run out
        for _ in range(12):
            driver.tend()
        return any(message.news == News.SKIPPED for message in heard)

    with closing(GentlDevice(str(simulated_producer()), "0")) as device:
        driver = GenicamDriver(device, heard.append, has_line=True)
        wait_until(lambda: driver.tend() or heard)
        first_id = driver._last_id
        wait_until(hear_until_skipped)
        assert counted() == driver._last_id - first_id + 1
        assert device.is_present()


@pytest.mark.parametrize(
    ("earlier", "later", "between"),
    [
        (None, 7, 0),
        (7, 8, 0),
        (7, 11, 3),
        (65_535, 1, 0),
        (65_534, 2, 2),
        (900, 1, 0),
        (0, 0, 0),
        (1, 2**40, 0),
    ],
)
def test_frame_ids_may_wrap_or_begin_anew(earlier, later, between):
    assert frames_between(earlier, later) == between
