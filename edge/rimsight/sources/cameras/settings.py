"""A [source] table that describes a camera."""

from typing import Literal

from pydantic import Field

from rimsight.inspection.settings import ViewSettings


class CameraConfig(ViewSettings):
    kind: Literal["usb", "rtsp", "video", "pylon", "genicam"]
    name: str = Field(default="camera", pattern=r"^[A-Za-z0-9_-]{1,40}$")
    trigger_line: str | None = None  # the camera's input that starts an exposure, such as "Line1"
