"""The settings in station.toml."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from rimsight import limits
from rimsight.history.settings import PicturesConfig
from rimsight.inspection.settings import ViewSettings
from rimsight.settings_file import ExistingFile, SettingsTable, read_settings
from rimsight.sources.cameras.settings import CameraConfig
from rimsight.sources.settings import FolderConfig
from rimsight.station.drift.settings import DriftConfig
from rimsight.station.line.settings import PlcConfig, TriggerConfig
from rimsight.station.topics import topic_safe
from rimsight.station.web_settings import WebConfig
from rimsight.updates.settings import ModelSetup

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


class MqttConfig(SettingsTable):
    url: str
    protocol: Literal["5", "3.1.1"] = "5"
    prefix: str = "rimsight"
    username: str | None = None
    password_file: ExistingFile | None = None
    ca_file: ExistingFile | None = None
    cert_file: ExistingFile | None = None
    key_file: ExistingFile | None = None
    keepalive_seconds: int = Field(default=15, ge=1, le=3600, strict=True)

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        # No message repeats the address, because it may hold a password.
        if "@" in url:
            raise ValueError("keep credentials out of the address: give a username and a password file")
        try:
            parts = urlsplit(url)
            (parts.hostname or "").encode("idna")
            valid = parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("write it as mqtt://HOST:1883, or as mqtts://HOST:8883 for TLS")
        return url

    @field_validator("protocol", mode="before")
    @classmethod
    def _allow_bare_five(cls, protocol: object) -> object:
        return "5" if protocol == 5 else protocol

    @field_validator("prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        safe = "/".join(topic_safe(level) for level in prefix.strip("/").split("/"))
        if prefix != safe:
            raise ValueError(f"{prefix!r} cannot start a topic; {safe!r} can")
        return prefix

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("a password file needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key file needs a certificate file")
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise ValueError("certificates need an address that starts with mqtts://")
        return self


class JournalConfig(SettingsTable):
    budget_mb: float = Field(default=1024, ge=1, le=1e9, strict=True)


class Recipe(ViewSettings):
    name: str = Field(min_length=1, max_length=limits.STATION_NAME_CHARACTERS)
    number: int | None = Field(default=None, ge=1, le=65535, strict=True)  # by which a PLC asks for it
    cameras: dict[str, ViewSettings] = Field(default={})


class StationConfig(ModelSetup):
    workers: int | None = Field(default=None, ge=1, le=64, strict=True)
    source: FolderConfig | CameraConfig | tuple[CameraConfig, ...]
    trigger: TriggerConfig | None = None
    plc: PlcConfig | None = None
    recipes: tuple[Recipe, ...] = Field(default=(), max_length=limits.RECIPES)
    journal: JournalConfig = JournalConfig()
    pictures: PicturesConfig = PicturesConfig()
    drift: DriftConfig = DriftConfig()
    web: WebConfig = WebConfig()
    mqtt: MqttConfig | None = None

    @property
    def folder(self) -> FolderConfig | None:
        return self.source if isinstance(self.source, FolderConfig) else None

    @property
    def cameras(self) -> tuple[CameraConfig, ...]:
        if isinstance(self.source, FolderConfig):
            return ()
        return self.source if isinstance(self.source, tuple) else (self.source,)

    @property
    def triggering(self) -> TriggerConfig:
        return self.trigger or TriggerConfig(kind="plc" if self.plc else "free")

    @model_validator(mode="before")
    @classmethod
    def _let_the_plc_trigger(cls, tables: Any) -> Any:
        if isinstance(tables, dict) and tables.get("plc") and isinstance(tables.get("trigger"), dict):
            return {**tables, "trigger": {"kind": "plc", **tables["trigger"]}}
        return tables

    @field_validator("source", mode="plain")
    @classmethod
    def _read_source(cls, source: Any, info: ValidationInfo) -> Any:
        """By its kind, or every mistake would be reported once for each kind."""
        if isinstance(source, list) and len(source) == 1:
            [source] = source
        if isinstance(source, list | tuple):
            if not 1 <= len(source) <= limits.CAMERAS:
                raise ValueError(f"give from 1 to {limits.CAMERAS} cameras")
            return TypeAdapter(tuple[CameraConfig, ...]).validate_python(source, context=info.context)
        if isinstance(source, FolderConfig | CameraConfig):
            return source
        kind = source.get("kind", "folder") if isinstance(source, dict) else "folder"
        if kind not in (kinds := ("folder", *get_args(CameraConfig.model_fields["kind"].annotation))):
            raise ValueError(f"kind should be one of {', '.join(kinds)}, not {kind!r}")
        return (FolderConfig if kind == "folder" else CameraConfig).model_validate(
            source, context=info.context
        )

    @model_validator(mode="after")
    def _check_triggers(self) -> Self:
        kind = self.triggering.kind
        if self.folder and (self.trigger or self.plc):
            raise ValueError(
                "[trigger] and [plc] need a camera as the source: in a folder, each file is a part"
            )
        if (kind == "plc") != (self.plc is not None):
            raise ValueError('set both trigger.kind = "plc" and a [plc] table, or neither')
        if kind == "mqtt" and not self.mqtt:
            raise ValueError('trigger.kind = "mqtt" needs an [mqtt] table')
        if kind == "hardware" and not all(camera.trigger_line for camera in self.cameras):
            raise ValueError('trigger.kind = "hardware" needs a trigger_line for each camera')
        if self.cameras and not self.trigger and not self.plc and any(c.trigger_line for c in self.cameras):
            raise ValueError('a trigger_line needs a [trigger] table, such as kind = "hardware"')
        for camera in self.cameras:
            if camera.delay_ms >= self.triggering.deadline_ms:
                raise ValueError(
                    f"camera {camera.name} can never be in time: set trigger.deadline_ms above its delay_ms"
                )
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        cameras = [camera.name for camera in self.cameras]
        for what, names in (
            ("cameras have the name", [name.casefold() for name in cameras]),
            ("recipes have the name", [recipe.name.casefold() for recipe in self.recipes]),
            ("recipes have the number", [str(recipe.number) for recipe in self.recipes if recipe.number]),
        ):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two {what} {repeated[0]}: give each its own")
        can_choose = self.folder.names_recipes if self.folder else self.triggering.kind in ("plc", "mqtt")
        if self.recipes and not can_choose:
            raise ValueError(
                'nothing would choose a recipe: that takes trigger.kind "plc" or "mqtt", or a recipe group '
                "in source.name_pattern. For one kind of part, set model and [inspection] at the top"
            )
        for recipe in self.recipes:
            if self.plc and not recipe.number:
                raise ValueError(f"the recipe {recipe.name} needs a number, by which the PLC asks for it")
            if strangers := sorted(recipe.cameras.keys() - cameras):
                raise ValueError(
                    f"the recipe {recipe.name} names the camera {strangers[0]}, and no [source] does"
                )
        return self


def load_config(path: Path) -> StationConfig:
    return read_settings(path, StationConfig)
