"""What the station remembers of each file, so that it takes none twice."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from rimsight.sources.frame import Frame


class Stamp(NamedTuple):
    """A writer can put the size and the modification time back, but not the change time."""

    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(status: os.stat_result) -> Stamp:
    # Cameras with no clock send times that do not fit SQLite's integers.
    modified_ns = max(-(2**63), min(status.st_mtime_ns, 2**63 - 1))
    return Stamp(status.st_size, modified_ns, max(-(2**63), min(status.st_ctime_ns, 2**63 - 1)))


def stamp_at(path: Path) -> Stamp | None:
    """None unless an ordinary file is there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return stamp_of(status) if stat.S_ISREG(status.st_mode) else None


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


@dataclass(frozen=True)
class FileRecord:
    stamp: Stamp
    # None if the file could not be read.
    digest: bytes | None
    frame_id: str


class Spool(Protocol):
    """The station's durable store, as a source sees it. A failure raises JournalError."""

    def has_room(self) -> bool: ...

    def accept(self, frames: Sequence[Frame], records: Mapping[str, FileRecord | None]) -> None:
        """Stores frames and the records of their files in one commit. A record of None is forgotten."""

    def is_spooled(self, frame_id: str) -> bool: ...

    def file_record(self, name: str) -> FileRecord | None: ...

    def file_names(self, prefix: str) -> Iterator[str]: ...


class Intake:
    """Frames and records on their way into the spool. They stay here until a commit succeeds."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._frames: list[Frame] = []
        self._records: dict[str, FileRecord | None] = {}
        self.picture_bytes = 0

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self.picture_bytes += len(frame.picture)

    def record(self, name: str) -> FileRecord | None:
        return self._records[name] if name in self._records else self._spool.file_record(name)

    def remember(self, name: str, record: FileRecord) -> None:
        self._records[name] = record

    def forget(self, name: str) -> None:
        if self.record(name):
            self._records[name] = None

    def names(self, prefix: str) -> set[str]:
        return {*self._spool.file_names(prefix), *(name for name in self._records if name.startswith(prefix))}

    def has_result(self, record: FileRecord) -> bool:
        uncommitted = any(frame.id == record.frame_id for frame in self._frames)
        return not uncommitted and not self._spool.is_spooled(record.frame_id)

    def commit(self) -> None:
        if self._frames or self._records:
            self._spool.accept(self._frames, self._records)
            self._frames, self._records, self.picture_bytes = [], {}, 0
