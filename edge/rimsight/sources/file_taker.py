"""Decides whether a waiting file is whole, and whether it is new, and makes a frame of it."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.inspection.result import printable
from rimsight.sources.completeness import beginning_of, is_whole, may_be_preallocated
from rimsight.sources.file_records import FileRecord, Intake, Stamp, digest_of, stamp_at
from rimsight.sources.frame import Frame
from rimsight.sources.settings import FolderConfig
from rimsight.sources.waiting_files import WaitingFile


class FileTaker:
    def __init__(
        self, config: FolderConfig, intake: Intake, alarms: Alarms, on_taken_before: Callable[[str], None]
    ) -> None:
        self.lost_files = 0
        self._config, self._root, self._intake, self._alarms = config, config.path, intake, alarms
        self._on_taken_before = on_taken_before

    def take(self, file: WaitingFile, stamp: Stamp) -> bool:
        """False while the file may still be growing."""
        if stamp != file.stamp and not file.is_open:
            file.stamp, file.unchanged_since = stamp, time.monotonic()
            if not file.closed:
                return False
        stalled = time.monotonic() - file.unchanged_since >= self._config.stall_seconds
        if not stalled and (file.is_open or stamp == file.incomplete_at):
            return False

        content, fault = _read(self._root / file.name, stamp.size)
        if stamp_at(self._root / file.name) != stamp:
            return False
        file.unread = False
        if file.beginning and not fault and not file.beginning.starts(content):
            self.give_up(file)
        digest = None if fault else digest_of(content)
        record = self._intake.record(file.name)
        if record and _is_same_file(file, record, stamp, digest):
            self._intake.remember(file.name, replace(record, stamp=stamp))
            self._on_taken_before(file.name)
            return True

        if fault or not is_whole(content) or (not file.closed and may_be_preallocated(content)):
            if not stalled:
                file.beginning = beginning_of(content)
                file.incomplete_at = stamp
                return False
            if file.is_open:
                # Its writer may yet finish, so it must not be moved or deleted.
                content, digest, fault = b"", None, fault or "the writer stalled before the file was complete"
        frame = self._add_frame(file.name, content, fault)
        self._intake.remember(file.name, FileRecord(stamp, digest, frame.id))
        return True

    def _add_frame(self, name: str, content: bytes, fault: str | None) -> Frame:
        frame = Frame(printable(f"{self._root.name}/{name}"), content, fault, name)
        self._intake.add(frame)
        return frame

    def give_up(self, file: WaitingFile) -> None:
        """The file that was waited for is no longer there."""
        if file.beginning:
            self._add_frame(file.name, b"", "the file was replaced or deleted before it was complete")
        elif file.unread:
            self.count_lost(file.name)
        file.beginning = None

    def count_lost(self, name: str) -> None:
        self.lost_files += 1
        self._alarms.set(
            "files_lost",
            f"{printable(name)} was written again or deleted before it was read. Use unique file names.",
        )


def _read(path: Path, size: int) -> tuple[bytes, str | None]:
    if size > limits.PICTURE_BYTES:
        return b"", f"the file is too large: the limit is {limits.PICTURE_BYTES // limits.MIB} MiB"
    try:
        with path.open("rb") as stream:
            return stream.read(size), None
    except OSError as error:
        return b"", f"the file cannot be read: {error.strerror}"


def _is_same_file(file: WaitingFile, record: FileRecord, stamp: Stamp, digest: bytes | None) -> bool:
    """Equal content is a new picture only if it was written again: chmod and `cp -p` change stamps too."""
    if stamp == record.stamp:
        return record.digest is None or digest in (record.digest, None)
    if digest is None and record.digest and not file.rewritten:
        return stamp[:2] == record.stamp[:2]
    if digest != record.digest or file.rewritten:
        return False
    return file.announced or stamp.modified_ns <= record.stamp.modified_ns
