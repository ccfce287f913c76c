"""A Basler camera, through pypylon."""

import os
from typing import Any

import numpy as np
from pypylon import genicam, pylon

from rimsight.sources.cameras.choosing import by_serial
from rimsight.sources.cameras.genicam_device import Delivery
from rimsight.sources.cameras.pixel_formats import layout_and_depth, to_pixels
from rimsight.vision.arrays import Pixels

_NO_ID = 2**64 - 1
_TRIGGER_READY_MS = 2000


def pixels_of(image: Any, pixel_format: str) -> Pixels:
    if pylon.IsPacked(image.PixelType):
        samples = image.GetArray()
    else:  # GetArray knows only some of these
        is_deep = layout_and_depth(pixel_format)[1] > 8
        samples = np.frombuffer(image.GetBuffer(), np.uint16 if is_deep else np.uint8)
        samples = samples[: image.ImageSize // samples.itemsize]  # chunk data may follow
    return to_pixels(samples, pixel_format, image.Width, image.Height)


class PylonDevice:
    def __init__(self, serial: str | None) -> None:
        factory = pylon.TlFactory.GetInstance()
        # With the emulator switched on, nothing is looked for on the network.
        self._transport = factory.CreateTl("BaslerCamEmu") if os.environ.get("PYLON_CAMEMU") else factory
        found = [(info.GetSerialNumber(), info) for info in self._transport.EnumerateDevices()]
        self._camera = pylon.InstantCamera(self._transport.CreateDevice(by_serial(found, serial)))
        self._camera.Open()
        self._pixel_format = ""

    def read(self, feature: str) -> str | None:
        node = self._node(feature)
        return str(node.ToString()) if node is not None and genicam.IsReadable(node) else None

    def write(self, feature: str, value: str) -> None:
        if (node := self._node(feature)) is None:
            raise LookupError("it has no such feature")
        node.FromString(value)

    def choices(self, feature: str) -> tuple[str, ...]:
        return tuple(getattr(self._node(feature), "Symbolics", ()))

    def start(self) -> None:
        self._pixel_format = str(self.read("PixelFormat"))
        self._camera.StartGrabbing(pylon.GrabStrategy_OneByOne)

    def stop(self) -> None:
        self._camera.StopGrabbing()

    def trigger(self) -> None:
        if self._camera.CanWaitForFrameTriggerReady():
            self._camera.WaitForFrameTriggerReady(_TRIGGER_READY_MS, pylon.TimeoutHandling_Return)
        self._camera.ExecuteSoftwareTrigger()

    def fetch(self, seconds: float) -> Delivery | None:
        result = self._camera.RetrieveResult(round(seconds * 1000), pylon.TimeoutHandling_Return)
        if not result.IsValid():
            return None
        try:
            frame_id = None if result.BlockID == _NO_ID else result.BlockID
            if not result.GrabSucceeded():
                return Delivery(None, frame_id, f"A grab failed: {result.ErrorDescription}")
            return Delivery(pixels_of(result, self._pixel_format), frame_id)
        finally:
            result.Release()

    def is_present(self) -> bool:
        return not self._camera.IsCameraDeviceRemoved()

    def close(self) -> None:
        self._camera.Close()

    def _node(self, feature: str) -> Any:
        try:
            node = self._camera.GetNodeMap().GetNode(feature)
            return node if genicam.IsAvailable(node) else None
        except genicam.LogicalErrorException:
            return None
