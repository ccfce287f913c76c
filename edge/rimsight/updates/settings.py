"""The [updates] table of a station's settings, and the part of the rest that updating needs."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from rimsight import limits
from rimsight.inspection.settings import InspectionSettings
from rimsight.settings_file import ExistingFile, SettingsPath, SettingsTable


class UpdatesConfig(SettingsTable):
    trusted_keys: list[ExistingFile] = Field(default=[])
    revoked_keys: list[ExistingFile] = Field(default=[])
    ca_file: ExistingFile | None = None
    download_seconds: float = Field(default=3600, gt=0, le=86_400, strict=True)
    check_seconds: float = Field(default=600, gt=0, le=86_400, strict=True)
    shadow_frames: int = Field(default=0, ge=0, le=limits.SHADOW_FRAMES, strict=True)
    most_disagreement: float = Field(default=0.05, ge=0, le=1, strict=True)
    probation_results: int = Field(default=100, ge=1, le=10**9, strict=True)
    hang_seconds: float = Field(default=120, gt=0, le=86_400, strict=True)


class ModelSetup(SettingsTable):
    station: str = Field(min_length=1, max_length=limits.STATION_NAME_CHARACTERS)
    model: ExistingFile
    state_dir: SettingsPath
    provider: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    threads: int = Field(default=1, ge=1, le=256, strict=True)
    inspection: InspectionSettings = InspectionSettings()
    updates: UpdatesConfig = UpdatesConfig()

    @property
    def without_rules(self) -> InspectionSettings:
        """For a model that is not taught yet: a rule may name a class that only a lesson adds."""
        return self.inspection.model_copy(update={"rules": ()})

    @property
    def lessons_dir(self) -> Path:
        return self.state_dir / "lessons"
