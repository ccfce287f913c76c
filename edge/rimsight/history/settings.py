"""The [pictures] table of a station's settings."""

from pydantic import Field

from rimsight.settings_file import SettingsTable


class PicturesConfig(SettingsTable):
    budget_mb: float = Field(default=2048, ge=0, le=1e9, strict=True)
    pass_every: int = Field(default=100, ge=0, le=10**9, strict=True)  # one passed part in so many is kept
