"""The [drift] table of a station's settings."""

from pydantic import Field

from rimsight.settings_file import SettingsTable


class DriftConfig(SettingsTable):
    enabled: bool = Field(default=True, strict=True)
    learn_frames: int = Field(default=1000, ge=100, le=1_000_000, strict=True)
    window_frames: int = Field(default=200, ge=20, le=1000, strict=True)
    tolerance: float = Field(default=1, ge=0.5, le=10, strict=True)  # widens every limit
