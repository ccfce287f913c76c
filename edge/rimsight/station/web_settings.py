"""The [web] table of a station's settings."""

import ssl
from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from rimsight.errors import ConfigError
from rimsight.settings_file import ExistingFile, IpAddress, SettingsTable

_HostName = Annotated[str, StringConstraints(to_lower=True)]


class WebConfig(SettingsTable):
    enabled: bool = Field(default=True, strict=True)
    bind: IpAddress = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535, strict=True)
    hosts: list[_HostName] = Field(default=[])  # the names by which browsers reach it
    cert_file: ExistingFile | None = None
    key_file: ExistingFile | None = None

    @property
    def is_local(self) -> bool:
        """A host name on loopback means a proxy, behind which anyone may sit."""
        return ip_address(self.bind).is_loopback and not self.hosts

    def tls(self) -> ssl.SSLContext | None:
        if not self.cert_file:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise ConfigError(
                f"Cannot use web.cert_file and web.key_file ({error}). Give unencrypted PEM files."
            ) from None
        return context

    @model_validator(mode="after")
    def _check_exposure(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("a key file needs a certificate file")
        if not ip_address(self.bind).is_loopback and not self.cert_file:
            raise ValueError("off loopback the page needs TLS: give cert_file and key_file")
        if any(set(host) & set(":/ ") or not host for host in self.hosts):
            raise ValueError('hosts are bare names, such as "line1.plant.example"')
        return self
