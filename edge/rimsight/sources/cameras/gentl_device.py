"""Any maker's GenICam camera, through harvesters and the maker's GenTL producer."""

import logging
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Callback, Harvester

from rimsight.errors import CameraError
from rimsight.sources.cameras.choosing import by_serial
from rimsight.sources.cameras.genicam_device import Delivery
from rimsight.sources.cameras.pixel_formats import to_pixels

_BUFFERS = 10
_POLL_MS = 100  # harvesters' own 1 ms would keep an idle camera's process busy


class _Incomplete(Callback):  # type: ignore[misc]
    """harvesters drops an incomplete frame, and says so only this way."""

    has_come = False

    def emit(self, context: object = None) -> None:
        self.has_come = True


class GentlDevice:
    def __init__(self, producer: str, serial: str | None) -> None:
        logging.getLogger("harvesters.core").disabled = True  # it prints a traceback at each retry
        self._harvester = Harvester()
        try:
            self._harvester.add_file(producer, check_existence=True, check_validity=True)
        except OSError as error:
            raise CameraError(f"{producer} cannot be loaded ({error}). Give the maker's .cti file.") from None
        self._harvester.update()
        found = [(str(info.serial_number), info) for info in self._harvester.device_info_list]
        self._acquirer = self._harvester.create(by_serial(found, serial))
        self._acquirer.num_buffers = max(_BUFFERS, self._acquirer.min_num_buffers)
        self._incomplete = _Incomplete()
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)

    def read(self, feature: str) -> str | None:
        node = self._node(feature)
        return str(node.to_string()) if node is not None and genapi.is_readable(node) else None

    def write(self, feature: str, value: str) -> None:
        if (node := self._node(feature)) is None:
            raise LookupError("it has no such feature")
        node.from_string(value)

    def choices(self, feature: str) -> tuple[str, ...]:
        return tuple(getattr(self._node(feature), "symbolics", ()))

    def start(self) -> None:
        self._acquirer.start()

    def stop(self) -> None:
        self._acquirer.stop()

    def trigger(self) -> None:
        self._node("TriggerSoftware").execute()

    def fetch(self, seconds: float) -> Delivery | None:
        self._incomplete.has_come = False
        self._acquirer.timeout_period_on_update_event_data_call = _POLL_MS if seconds else 1
        buffer = self._acquirer.try_fetch(timeout=max(seconds, 0.001))  # 0 would wait for ever
        if buffer is None:
            fault = "A grab failed: the frame was incomplete."
            return Delivery(None, None, fault) if self._incomplete.has_come else None
        with buffer:
            image = buffer.payload.components[0]
            pixels = to_pixels(image.data.copy(), image.data_format, image.width, image.height)
            try:
                return Delivery(pixels, buffer.module.frame_id)
            except gentl.GenericException:
                return Delivery(pixels, None)

    def is_present(self) -> bool:
        try:
            self._node("Width").get_value(False, True)  # past the cache, so the camera has to answer
        except (genapi.GenericException, gentl.GenericException, AttributeError):
            return False
        return True

    def close(self) -> None:
        self._acquirer.destroy()
        self._harvester.reset()

    def _node(self, feature: str) -> Any:
        try:
            node = self._acquirer.remote_device.node_map.get_node(feature)
        except genapi.LogicalErrorException:
            return None
        return node if genapi.is_available(node) else None
