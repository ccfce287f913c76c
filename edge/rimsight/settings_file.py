"""Reads a TOML file into typed tables, and explains each mistake in it."""

import os
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from rimsight import limits
from rimsight.errors import ConfigError


class SettingsTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


Settings = TypeVar("Settings", bound=SettingsTable)
_Key = tuple[str, ...]


def _beside_the_file(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("give a path, in quotes")
    if any(character < " " for character in str(value)):
        raise ValueError("the path holds a backslash escape; write it with / or in 'single quotes'")
    path = Path(info.context or "", Path(str(value).strip()).expanduser())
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
        return path.read_text(encoding="utf-8-sig").rstrip("\n")
    except (OSError, UnicodeDecodeError):
        raise ConfigError(f"{path} must be readable, and hold UTF-8 text.") from None


def read_settings(path: Path, schema: type[Settings]) -> Settings:
    if path.stat().st_size > limits.CONFIG_BYTES:
        raise ConfigError(f"{path} is too large to be a settings file. Give the station's TOML file.")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f'{path} is not valid TOML: {error}. Write each setting once, as key = "text" or key = 5.'
        ) from None
    try:
        return schema.model_validate(tables, context=path.absolute().parent)
    except ValidationError as error:
        mistakes = [_explain(mistake, list(_keys(schema))) for mistake in error.errors()]
        raise ConfigError("\n  ".join([f"Correct {path}:", *mistakes])) from None


def from_options(schema: type[Settings], **options: object) -> Settings:
    """The same settings, given on the command line."""
    try:
        return schema.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        mistake = error.errors()[0]
        raise ConfigError(f"--{str(mistake['loc'][0]).replace('_', '-')}: {reason(mistake)}.") from None


def reason(mistake: ErrorDetails) -> str:
    """Why a value was refused. Only a wrong choice is repeated: any other value might be a secret."""
    if mistake["type"] == "tuple_type":
        return (
            f"write each as a table, headed [[{'.'.join(p for p in mistake['loc'] if isinstance(p, str))}]]"
        )
    if mistake["type"] == "list_type":
        return 'write it as a list, such as ["one", "two"]'
    if mistake["type"] == "model_type":
        return f"write it as one table, headed [{mistake['loc'][-1]}]"
    message = mistake["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if mistake["type"] in ("int_type", "float_type"):
        return f"{message}, without quotes"
    if mistake["type"] == "string_type":
        return "should be text, in quotes"
    return f"{message}, not {mistake['input']!r}" if mistake["type"] == "literal_error" else message


def _keys(schema: type[SettingsTable], table: _Key = ()) -> Iterator[_Key]:
    for name, field in schema.model_fields.items():
        yield (*table, name)
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, SettingsTable):
                yield from _keys(option, (*table, name))


def _explain(mistake: ErrorDetails, keys: list[_Key]) -> str:
    key = tuple(map(str, mistake["loc"]))
    if mistake["type"] == "missing":
        return f"{'.'.join(key)} is missing."
    if mistake["type"] == "extra_forbidden":
        return f"{'.'.join(key)} is not a setting. {_nearest(key, keys)}"
    return f"{'.'.join(key)}{': ' * bool(key)}{reason(mistake)}."


def _place(table: _Key) -> str:
    if len(table) > 1:
        return f"under [[{'.'.join(table)}]]"
    return f"under [{table[0]}]" if table else "at the top, above the first table"


def _nearest(key: _Key, keys: list[_Key]) -> str:
    table: _Key = ()
    for part in key[:-1]:  # without the numbers and names of repeated tables
        table += (part,) * ((*table, part) in keys)
    name, siblings = key[-1].lower(), list(dict.fromkeys(known[-1] for known in keys if known[:-1] == table))
    if key[-1] in siblings:
        return "It is for another kind."
    # A recipe's key must not be sent to the table that all recipes share.
    for known in keys if table and name not in siblings else ():
        if known[:-2] == table and known[-1] == name:
            return f"Write it as {known[-2]}.{name}."
    for known in sorted(keys, key=len) if name not in siblings else ():
        if known[-1] == name:
            return f"It belongs {_place(known[:-1])}."
    if matches := get_close_matches(name, siblings, n=1):
        return f"Did you mean {matches[0]}?"
    return f"The settings here are {', '.join(siblings)}."
