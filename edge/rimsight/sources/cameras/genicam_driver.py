"""Takes frames from a GenICam camera: on a software trigger, on a trigger line, or with no trigger."""

import time
from typing import TYPE_CHECKING

from rimsight import limits
from rimsight.errors import CameraError
from rimsight.sources.cameras.driver import GrabFailed, Report
from rimsight.sources.cameras.genicam_device import Delivery, Device, configure, exposure_seconds
from rimsight.sources.cameras.messages import Message, News
from rimsight.vision.arrays import Pixels

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig

_TRANSFER_SECONDS = 2.0
_WAIT_SECONDS = 0.4
_LAST_16_BIT_ID = 65_535  # GigE Vision 1 goes on with 1


def open_genicam(config: "CameraConfig", report: Report) -> "GenicamDriver":
    device: Device
    if config.kind == "pylon":
        from rimsight.sources.cameras.pylon_device import PylonDevice

        device = PylonDevice(config.serial)
    else:
        from rimsight.sources.cameras.gentl_device import GentlDevice

        device = GentlDevice(str(config.producer), config.serial)
    try:
        configure(device, config)
        return GenicamDriver(device, report, has_line=bool(config.trigger_line))
    except Exception:
        device.close()
        raise


class GenicamDriver:
    has_ended = False

    def __init__(self, device: Device, report: Report, *, has_line: bool) -> None:
        self.is_streaming = has_line
        self._device = device
        self._report = report
        self._patience = exposure_seconds(device) + _TRANSFER_SECONDS
        self._last_id: int | None = None
        self._failed_since = 0  # frames reported as failed that had no id
        trigger = (device.read("TriggerMode"), device.read("TriggerSource"))
        self._has_software_trigger = trigger == ("On", "Software")
        if has_line or self._has_software_trigger:
            device.start()

    def take(self, asked: float) -> Pixels:
        delivery = self._triggered() if self._has_software_trigger else self._first_after_start()
        if delivery is None:
            self._check_presence()
            raise GrabFailed("It sent no frame. Check its cable and its trigger settings.")
        if delivery.pixels is None:
            raise GrabFailed(delivery.fault)
        return delivery.pixels

    def tend(self) -> None:
        if self.is_streaming and (delivery := self._device.fetch(_WAIT_SECONDS)):
            self._pass_on(delivery)
        else:
            self._check_presence()

    def close(self) -> None:
        self._device.close()

    def _triggered(self) -> Delivery | None:
        while self._device.fetch(0):
            pass
        self._device.trigger()
        if (delivery := self._wait()) is None:
            # The frame might still come, and be taken for the next one.
            self._device.stop()
            self._device.start()
        return delivery

    def _first_after_start(self) -> Delivery | None:
        """A camera that ran on between grabs would hold old frames, in buffers that cannot be seen."""
        self._device.start()
        delivery = self._wait()
        self._device.stop()
        return delivery

    def _wait(self) -> Delivery | None:
        give_up = time.monotonic() + self._patience
        while not (delivery := self._device.fetch(_WAIT_SECONDS)) and time.monotonic() < give_up:
            self._report(Message(News.ALIVE))
        return delivery

    def _pass_on(self, delivery: Delivery) -> None:
        if delivery.frame_id is None:
            self._failed_since += 1
        else:
            if (skipped := frames_between(self._last_id, delivery.frame_id) - self._failed_since) > 0:
                text = "A frame was skipped on its way here. Check the link's bandwidth and the trigger rate."
                self._report(Message(News.SKIPPED, text=text, count=skipped))
            self._last_id, self._failed_since = delivery.frame_id, 0
        news = News.FAILED if delivery.pixels is None else News.FRAME
        self._report(Message(news, pixels=delivery.pixels, text=delivery.fault))

    def _check_presence(self) -> None:
        if not self._device.is_present():
            raise CameraError("It no longer answers. Check its cable and its power.")


def frames_between(earlier: int | None, later: int) -> int:
    """An id that jumps back, or implausibly far, means that the camera began to count anew."""
    if earlier is None:
        return 0
    between = later - earlier - 1
    if 0 < later < earlier <= _LAST_16_BIT_ID:
        between += _LAST_16_BIT_ID
    return between if 0 <= between <= limits.SKIPPED_FRAMES else 0
