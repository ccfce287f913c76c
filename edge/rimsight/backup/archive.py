"""The backup file: a zip whose last member lists every other one with its hash.

`state/` holds the state_dir. `settings/` holds station.toml, and `files/` what that names, numbered.
"""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, Field

from rimsight import limits
from rimsight.errors import DataError

FORMAT = 1
STATE, SETTINGS, FILES = "state/", "settings/station.toml", "files/"
_MANIFEST = "backup.json"
_PACKED = (".rsm", ".png", ".jpg")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class Member(BaseModel):
    size: int = Field(ge=0)
    sha256: str
    modified_ns: int = Field(ge=0, lt=2**63)  # old pictures are removed first
    is_private: bool  # only its owner could read it
    named: str | None = None  # the path as station.toml writes it


class _Versioned(BaseModel):
    format: int


class Manifest(_Versioned):
    station: str
    time: str
    members: dict[str, Member]


def _copy(source: IO[bytes], target: IO[bytes] | None) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    while block := source.read(limits.MIB):
        size += len(block)
        digest.update(block)
        if target:
            target.write(block)
    return size, digest.hexdigest()


def is_safe_name(name: str) -> bool:
    return name.isprintable() and "\\" not in name and {"", ".", ".."}.isdisjoint(name.split("/"))


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members: dict[str, Member] = {}

    def add(self, name: str, file: IO[bytes], named: str | None = None) -> None:
        found = os.fstat(file.fileno())
        # A new member takes the archive's way of packing.
        self._archive.compression = zipfile.ZIP_STORED if name.endswith(_PACKED) else zipfile.ZIP_DEFLATED
        with self._archive.open(name, "w", force_zip64=True) as target:
            size, sha256 = _copy(file, target)
        self.members[name] = Member(
            size=size,
            sha256=sha256,
            modified_ns=max(found.st_mtime_ns, 0),
            is_private=not found.st_mode & 0o077,
            named=named,
        )

    def finish(self, station: str, time: str) -> None:
        manifest = Manifest(format=FORMAT, station=station, time=time, members=self.members).model_dump_json()
        if len(manifest.encode()) > limits.BACKUP_LIST_BYTES:
            raise DataError("The station has too many files for one backup. Use --no-pictures.")
        self._archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, zipfile.ZIP_DEFLATED)


class Backup:
    """Making one reads the whole file, and raises DataError unless every member is as it was written."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        listing = self._read(_MANIFEST, limits.BACKUP_LIST_BYTES)
        if _Versioned.model_validate_json(listing).format > FORMAT:
            raise DataError(f"{archive.filename} is from a newer Rimsight. Upgrade first.")
        self.manifest = Manifest.model_validate_json(listing)
        members = self.manifest.members
        if sorted(archive.namelist()) != sorted([*members, _MANIFEST]):
            raise ValueError("its files are not those that it lists")
        for name, member in members.items():
            if not is_safe_name(name) or not (name.startswith((STATE, FILES)) or name == SETTINGS):
                raise ValueError(f"it holds the name {name!r}")
            if any(str(folder) in members for folder in Path(name).parents):
                raise ValueError(f"it holds {name!r} inside another file")
            if archive.getinfo(name).file_size != member.size:
                raise ValueError(f"{name} has another size")
            self.copy(name, None)
        self.settings = self._read(SETTINGS, limits.CONFIG_BYTES)

    def copy(self, name: str, target: IO[bytes] | None) -> None:
        try:
            with self._archive.open(name) as source:
                is_whole = _copy(source, target)[1] == self.manifest.members[name].sha256
        except (zipfile.BadZipFile, zlib.error, EOFError):
            is_whole = False
        if not is_whole:
            raise DataError(f"{name} is damaged in {self._archive.filename}. Use another copy of the backup.")

    def _read(self, name: str, most_bytes: int) -> bytes:
        if self._archive.getinfo(name).file_size > most_bytes:
            raise ValueError(f"{name} is too large")
        with self._archive.open(name) as member:
            return member.read(most_bytes)


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    with path.open("rb") as file:
        try:
            backup = Backup(zipfile.ZipFile(file))
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0]
            raise DataError(
                f"{path} is not a backup, or is damaged ({cause}). Give a file from `rimsight backup`."
            ) from None
        yield backup
