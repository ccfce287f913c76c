"""What pypylon and harvesters each provide, and the settings that are made through it."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from rimsight.errors import CameraError
from rimsight.sources.cameras.pixel_formats import check_size, layout_and_depth
from rimsight.vision.arrays import Pixels

if TYPE_CHECKING:
    from rimsight.sources.cameras.settings import CameraConfig

_OTHER_TRIGGERS = ("AcquisitionStart", "FrameBurstStart")
_EXPOSURE = ("ExposureTime", "ExposureTimeAbs")  # older GigE cameras have only the second
_GAIN = ("Gain", "GainAbs", "GainRaw")


@dataclass(frozen=True)
class Delivery:
    pixels: Pixels | None
    frame_id: int | None
    fault: str = ""


class Device(Protocol):
    def read(self, feature: str) -> str | None:
        """None if the camera does not offer it now."""

    def write(self, feature: str, value: str) -> None:
        """Runs the feature, if it is a command."""

    def choices(self, feature: str) -> tuple[str, ...]: ...

    def start(self) -> None: ...

    def stop(self) -> None:
        """Also drops the frames that are waiting or on their way."""

    def trigger(self) -> None: ...

    def fetch(self, seconds: float) -> Delivery | None: ...

    def is_present(self) -> bool: ...

    def close(self) -> None: ...


def configure(device: Device, config: "CameraConfig") -> None:
    if config.pixel_format:
        _set(device, "PixelFormat", config.pixel_format)
    for value, automatic, names in (
        (config.exposure_us, "ExposureAuto", _EXPOSURE),
        (config.gain, "GainAuto", _GAIN),
    ):
        if value is not None:
            _prefer(device, automatic, "Off")
            _set(device, next((name for name in names if device.read(name) is not None), names[0]), value)
    _prefer(device, "AcquisitionMode", "Continuous")
    _set_trigger(device, config.trigger_line)
    for feature, setting in config.features.items():
        _set(device, feature, setting)
    _prefer(device, "TriggerSelector", "FrameStart")
    layout_and_depth(device.read("PixelFormat") or "Mono8")
    check_size(int(device.read("Width") or 0), int(device.read("Height") or 0))


def exposure_seconds(device: Device) -> float:
    return float(next(filter(None, map(device.read, _EXPOSURE)), 0)) / 1e6


def _set_trigger(device: Device, line: str | None) -> None:
    # A camera keeps what another program set, and a second trigger that is left on holds back every frame.
    for other in _OTHER_TRIGGERS:
        if _prefer(device, "TriggerSelector", other):
            _prefer(device, "TriggerMode", "Off")
    _prefer(device, "TriggerSelector", "FrameStart")
    if line or "Software" in device.choices("TriggerSource"):
        _set(device, "TriggerSource", line or "Software")
        _set(device, "TriggerMode", "On")
    else:
        _prefer(device, "TriggerMode", "Off")


def _prefer(device: Device, feature: str, choice: str) -> bool:
    """Makes the choice if the camera offers it."""
    is_offered = choice in device.choices(feature)
    if is_offered and device.read(feature) != choice:
        _set(device, feature, choice)
    return is_offered


def _set(device: Device, feature: str, value: object) -> None:
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    text = f"{value:.0f}" if is_whole else str(value)
    try:
        device.write(feature, text)
    except Exception as error:  # each SDK has exceptions of its own
        choices = device.choices(feature)
        reason = re.split(r" : \w+Exception thrown", str(error))[0].strip().rstrip(".")
        if choices and text not in choices:
            reason = f"it offers {', '.join(choices)}"
        raise CameraError(f"It refuses {feature} = {text}: {reason}. Correct the setting.") from None
