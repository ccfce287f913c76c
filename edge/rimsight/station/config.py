"""The settings in station.toml."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from rimsight.settings_file import ExistingFile, SettingsTable, read_settings
from rimsight.sources.settings import FolderConfig
from rimsight.station.topics import topic_safe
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


class StationConfig(ModelSetup):
    workers: int | None = Field(default=None, ge=1, le=64, strict=True)
    source: FolderConfig
    journal: JournalConfig = JournalConfig()
    mqtt: MqttConfig | None = None


def load_config(path: Path) -> StationConfig:
    return read_settings(path, StationConfig)
