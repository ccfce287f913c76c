"""A [source] table that describes a camera."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from rimsight import limits
from rimsight.inspection.settings import ViewSettings
from rimsight.settings_file import ExistingFile, SettingsPath

_LIVE = {"allow_repeats"}
_SENSOR = _LIVE | {"serial", "exposure_us", "gain", "pixel_format"}
_GENICAM = _SENSOR | {"trigger_line", "features"}
_ALLOWED = {
    "usb": _SENSOR | {"device", "width", "height", "delay_ms"},
    "rtsp": _LIVE | {"url", "username", "password_file", "delay_ms"},
    "video": {"path", "loop"},
    "pylon": _GENICAM,
    "genicam": _GENICAM | {"producer"},
}
_REQUIRED = {"rtsp": "url", "video": "path", "genicam": "producer"}


def _plain(value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("give text, a number, true or false")
    return value


class CameraConfig(ViewSettings):
    kind: Literal["usb", "rtsp", "video", "pylon", "genicam"]
    name: str = "camera"
    trigger_line: str | None = Field(default=None, min_length=1)  # the input that starts an exposure
    allow_repeats: bool = Field(default=False, strict=True)

    serial: str | None = Field(default=None, min_length=1)
    exposure_us: float | None = Field(default=None, gt=0, le=10_000_000, strict=True)
    gain: float | None = Field(default=None, allow_inf_nan=False, strict=True)
    pixel_format: str | None = Field(default=None, min_length=1)
    features: dict[str, Annotated[object, AfterValidator(_plain)]] = Field(default_factory=dict)
    producer: ExistingFile | None = None

    device: SettingsPath | None = None  # need not exist yet: the camera may be unplugged
    width: int | None = Field(default=None, ge=limits.PICTURE_MIN_SIDE, le=65_535, strict=True)
    height: int | None = Field(default=None, ge=limits.PICTURE_MIN_SIDE, le=65_535, strict=True)
    delay_ms: float = Field(default=0, ge=0, le=10_000, strict=True)

    url: str | None = None
    username: str | None = Field(default=None, min_length=1)
    password_file: ExistingFile | None = None

    path: ExistingFile | None = None
    loop: bool = Field(default=False, strict=True)

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
            raise ValueError("use 1 to 40 letters, digits, _ or -, with no spaces")
        return name

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url:
            raise ValueError("leave the login out, and set username and password_file (write other @ as %40)")
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme == "rtsp" and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError("write it as rtsp://HOST:PORT/PATH")
        return url

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        foreign = set().union(*_ALLOWED.values()) - _ALLOWED[self.kind]
        if misplaced := sorted(self.model_fields_set & foreign):
            own = ", ".join(sorted(_ALLOWED[self.kind]))
            raise ValueError(f'kind = "{self.kind}" has no {" or ".join(misplaced)}; its settings are {own}')
        if (required := _REQUIRED.get(self.kind)) and getattr(self, required) is None:
            raise ValueError(f'kind = "{self.kind}" needs {required}')
        if self.serial and self.device:
            raise ValueError("give serial or device, not both")
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        if self.password_file and not self.username:
            raise ValueError("a password file needs a username")
        if self.kind == "usb" and self.pixel_format and len(self.pixel_format) != 4:
            raise ValueError('a USB camera\'s pixel_format has four letters, such as "MJPG" or "YUYV"')
        return self
