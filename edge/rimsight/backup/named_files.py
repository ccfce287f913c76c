"""The files that station.toml names. It is read as plain TOML, since on a new PC they are all missing."""

import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rimsight.errors import ConfigError

# Whatever is not listed stays out of a backup. A cert_file may hold its private key too.
_PUBLIC = ("model", "roi", "ignore", "mask", "trusted_keys", "revoked_keys", "ca_file")
_OTHERS = ("path", "move_to", "producer")


def _texts(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, str) and "\0" not in value:
        yield key, value.strip()


def _located(folder: Path, written: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(written)))  # noqa: PTH111, which never raises


@dataclass(frozen=True)
class NamedFiles:
    station: str
    state_dir: Path
    public: dict[str, Path]  # by the path as it is written
    secrets: frozenset[Path]
    others: frozenset[Path]  # the secrets, their folder, the watched folder, a camera's driver

    @classmethod
    def read(cls, content: bytes, path: Path) -> Self:
        """As if `content` stood at `path`."""
        folder = path.absolute().parent
        try:
            tables = tomllib.loads(content.decode("utf-8-sig"))
            station, state_dir = tables["station"].strip(), _located(folder, tables["state_dir"].strip())
        except (ValueError, KeyError, AttributeError):
            raise ConfigError(f"{path} is not TOML with a station and a state_dir. Move it away.") from None
        vault = _located(folder, "secrets")
        paths = [(key, written, _located(folder, written)) for key, written in _texts(tables)]
        secrets = frozenset(
            file
            for key, _, file in paths
            if (file.is_relative_to(vault) if key in _PUBLIC else key.endswith("_file"))
        )
        public = {written: file for key, written, file in paths if key in _PUBLIC and file not in secrets}
        others = secrets | {vault, *(file for key, _, file in paths if key in _OTHERS)}
        return cls(station, state_dir, public, secrets, others)
