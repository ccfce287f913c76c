"""The [trigger] and [plc] tables of a station's settings."""

from ipaddress import ip_address, ip_network
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rimsight.names import class_key
from rimsight.settings_file import IpAddress, SettingsTable

TriggerKind = Literal["free", "interval", "mqtt", "plc", "hardware"]


class TriggerConfig(SettingsTable):
    kind: TriggerKind
    deadline_ms: float = Field(default=1000, ge=10, le=60_000, strict=True)
    interval_ms: float | None = Field(default=None, ge=1, le=86_400_000, strict=True)
    window_ms: float = Field(default=50, ge=1, le=10_000, strict=True)  # within which views show one part

    @model_validator(mode="after")
    def _check_interval(self) -> Self:
        if (self.kind == "interval") != (self.interval_ms is not None):
            raise ValueError('set both kind = "interval" and interval_ms, or neither')
        return self


class PlcConfig(SettingsTable):
    bind: IpAddress
    port: int = Field(default=502, ge=1, le=65535, strict=True)
    allowed_clients: list[str] = Field(min_length=1)
    classes: list[str] = Field(default=[])  # their places, from 1, are the numbers that the PLC reads

    def allows(self, client: str) -> bool:
        return any(ip_address(client) in ip_network(each, strict=False) for each in self.allowed_clients)

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, classes: list[str]) -> list[str]:
        if len(set(map(class_key, classes))) < len(classes):
            raise ValueError("list each class once, since its place is its number")
        return classes

    @field_validator("allowed_clients")
    @classmethod
    def _check_clients(cls, clients: list[str]) -> list[str]:
        return [str(ip_network(client, strict=False)) for client in clients]
