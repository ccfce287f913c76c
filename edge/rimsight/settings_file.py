"""Reads a TOML file into typed tables."""

import logging
import os
import re
import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from rimsight import limits
from rimsight.bounded_files import read_text
from rimsight.errors import ConfigError
from rimsight.settings_mistakes import explanations, reason, syntax_hint

_log = logging.getLogger(__name__)
_FOREIGN_PATH = re.compile(r"\\|^[A-Za-z]:/|^\w+://|^[$%]")
# tomllib's memory grows with the square of a key's parts.
_ENDLESS_KEY = re.compile(rf"^[^#=,.\n]*(?:\.[^#=,.\n]*){{{limits.CONFIG_KEY_PARTS},}}[=\]]", re.MULTILINE)


class SettingsTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


Settings = TypeVar("Settings", bound=SettingsTable)


def _beside_the_file(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("give a path, in quotes")
    if any(character < " " for character in str(value)):
        raise ValueError("the path holds a backslash escape; write it with /")
    written = str(value).strip()
    try:
        path = Path(info.context or "", Path(written).expanduser())
    except RuntimeError:
        raise ValueError("the path starts with the home of a user who does not exist") from None
    # Else a station would make a folder of that very name, and watch it in vain.
    if _FOREIGN_PATH.search(written) and not os.path.exists(path):  # noqa: PTH110, which never raises
        raise ValueError(
            "give a path on this PC, written with /, and with no drive letter or variable; "
            "a share must be mounted first"
        )
    return _as_credential(path, info.context) if info.context else path


def _as_credential(path: Path, folder: Path) -> Path:
    """Only root reads the folder `secrets`. systemd gives the service a copy of each file in it."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if not credentials or not path.is_relative_to(folder / "secrets"):
        return path
    copy = Path(credentials, "_".join(path.relative_to(folder).parts))
    return copy if copy.exists() else path


SettingsPath = Annotated[Path, BeforeValidator(_beside_the_file)]


def _existing_file(path: Path) -> Path:
    try:
        if not path.is_file():
            raise ValueError(f"{path} is not a file")
    except PermissionError:
        if "secrets" not in path.parts:
            raise ValueError(f"{path} is in a folder that this user may not open") from None
        if "CREDENTIALS_DIRECTORY" not in os.environ:
            raise ValueError(f"only root may read {path}; run the command with sudo") from None
        raise ValueError(
            f"{path} was not there when the service started; put it there and restart, "
            "because a reload reads no new secrets"
        ) from None
    return path


ExistingFile = Annotated[SettingsPath, AfterValidator(_existing_file)]


def _ip_address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise ValueError('give an IP address of this PC with no port, such as "192.168.10.20"') from None


IpAddress = Annotated[str, AfterValidator(_ip_address)]


def read_password(path: Path) -> str:
    try:
        password, _, rest = read_text(path, limits.CONFIG_BYTES).partition("\n")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ConfigError(f"{path} must be readable, and hold the password in UTF-8 ({cause}).") from None
    if rest.strip():
        raise ConfigError(f"{path} has more than one line. Write only the password in it.")
    if password != password.strip():
        _log.warning("The password in %s starts or ends with a space, which counts as part of it.", path)
    return password


def read_settings(path: Path, schema: type[Settings]) -> Settings:
    try:
        tables = _parse(read_text(path, limits.CONFIG_BYTES), path)
    except ValueError as error:
        raise ConfigError(f"{path} cannot be used: {error}. Save it as UTF-8, with only settings.") from None
    try:
        return schema.model_validate(tables, context=path.absolute().parent)
    except ValidationError as error:
        raise ConfigError("\n  ".join([f"Correct {path}:", *explanations(error, schema)])) from None


def _parse(text: str, path: Path) -> dict[str, object]:
    if _ENDLESS_KEY.search(text):
        raise ConfigError(f"{path} has a key of more than {limits.CONFIG_KEY_PARTS} parts. Shorten it.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}. {syntax_hint(error, text)}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path} is nested too deeply, or has an endless number. Mend it.") from None


def from_options(schema: type[Settings], **options: object) -> Settings:
    """The same settings, given on the command line."""
    try:
        return schema.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        mistake = error.errors()[0]
        raise ConfigError(f"--{str(mistake['loc'][0]).replace('_', '-')}: {reason(mistake)}.") from None
