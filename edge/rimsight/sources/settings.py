"""The [source] table of a station's settings."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rimsight.errors import ConfigError
from rimsight.settings_file import SettingsPath, SettingsTable


class FolderConfig(SettingsTable):
    kind: Literal["folder"]
    path: SettingsPath
    finished: Literal["keep", "move", "delete"] = "keep"
    move_to: SettingsPath | None = None
    stall_seconds: float = Field(default=10, gt=0, le=3600, strict=True)
    name_pattern: str | None = None

    @property
    def names_recipes(self) -> bool:
        return "recipe" in re.compile(self.name_pattern or "").groupindex

    def names_in(self, file: str) -> tuple[str | None, str | None]:
        """The part id and the recipe. Raises ConfigError if a recipe is expected, and the name has none."""
        if not self.name_pattern:
            return None, None
        groups = match.groupdict() if (match := re.search(self.name_pattern, file)) else {}
        if self.names_recipes and not match:
            raise ConfigError(
                "the file's name does not match source.name_pattern, so its recipe is not known"
            )
        return groups.get("part_id") or None, groups.get("recipe")

    @field_validator("name_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        if any(character < " " for character in pattern):
            raise ValueError("it holds a backslash escape; write it in 'single quotes'")
        try:
            groups = set(re.compile(pattern).groupindex)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"it is not a regular expression: {error}") from None
        if not groups or groups - {"part_id", "recipe"}:
            raise ValueError("name its groups part_id or recipe, as in '(?P<part_id>[A-Z]-\\d+)'")
        return pattern

    @model_validator(mode="after")
    def _check_folders(self) -> Self:
        if self.path.is_file():
            raise ValueError(f"path must be a folder, but {self.path} is a file")
        if (self.finished == "move") != (self.move_to is not None):
            raise ValueError('set both finished = "move" and move_to, or neither')
        if self.move_to and self.move_to.resolve().is_relative_to(self.path.resolve()):
            raise ValueError("move_to must be outside path, or moved pictures would be inspected again")
        return self
