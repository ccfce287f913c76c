"""The [source] table of a station's settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rimsight.settings_file import SettingsPath, SettingsTable


class FolderConfig(SettingsTable):
    kind: Literal["folder"]
    path: SettingsPath
    finished: Literal["keep", "move", "delete"] = "keep"
    move_to: SettingsPath | None = None
    stall_seconds: float = Field(default=10, gt=0, le=3600, strict=True)

    @model_validator(mode="after")
    def _check_folders(self) -> Self:
        if self.path.is_file():
            raise ValueError(f"path must be a folder, but {self.path} is a file")
        if (self.finished == "move") != (self.move_to is not None):
            raise ValueError('set both finished = "move" and move_to, or neither')
        if self.move_to and self.move_to.resolve().is_relative_to(self.path.resolve()):
            raise ValueError("move_to must be outside path, or moved pictures would be inspected again")
        return self
