"""Moves or deletes a file that has its result, without harm to any other file."""

import os
import shutil
import time
from itertools import count
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.inspection.result import printable
from rimsight.sources.file_records import FileRecord, Intake, digest_of, stamp_at, stamp_of
from rimsight.sources.settings import FolderConfig

CLAIM_PREFIX = ".rimsight-"
_PAUSE_SECONDS = 2.0


class FinishedFiles:
    def __init__(self, config: FolderConfig, intake: Intake, alarms: Alarms) -> None:
        self._config, self._intake, self._alarms = config, intake, alarms
        self._paused_until = 0.0

    def clear_if_done(self, name: str) -> None:
        config = self._config
        if config.finished == "keep":
            return
        record = self._intake.record(name)
        if not (record and record.digest and self._intake.has_result(record)):
            return
        if stamp_at(config.path / name) != record.stamp or time.monotonic() < self._paused_until:
            return
        try:
            if clear_away(config.path / name, record, config.move_to and config.move_to / name):
                self._intake.forget(name)
        except OSError as error:
            # Each failed attempt causes events, which would set off the next one at once.
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            self._alarms.set("finished_files", f"Cannot {config.finished} {printable(name)}: {error}.")
        else:
            self._alarms.clear("finished_files")


def clear_away(path: Path, record: FileRecord, destination: Path | None) -> bool:
    """Moves the file to `destination`, or deletes it. False if it is no longer the one in `record`."""
    # A camera can reuse the name between a check and an unlink, but cannot reach a renamed file.
    claimed = path.with_name(CLAIM_PREFIX + path.name)
    if claimed.exists():
        release_claim(claimed)
        return False
    if destination:
        destination.parent.mkdir(parents=True, exist_ok=True)
    path.rename(claimed)
    try:
        same_size_and_time = stamp_of(claimed.stat())[:2] == record.stamp[:2]
        if not same_size_and_time or digest_of(claimed.read_bytes()) != record.digest:
            return False
        if destination:
            _move_to_free_name(claimed, destination)
        else:
            claimed.unlink()
        return True
    finally:
        if claimed.exists():
            release_claim(claimed)


def release_claim(claimed: Path) -> None:
    _move_to_free_name(claimed, claimed.with_name(claimed.name.removeprefix(CLAIM_PREFIX)))


def _move_to_free_name(path: Path, wanted: Path) -> None:
    target = wanted
    for attempt in count():
        try:
            _duplicate(path, target)
            break
        except FileExistsError:
            if attempt == 0 and target.exists() and target.samefile(path):
                break  # An earlier move was cut short.
            # Counting up would take ever longer for a camera that always uses one name.
            target = wanted.with_stem(f"{wanted.stem}~{os.urandom(4).hex()}")
    path.unlink()


def _duplicate(path: Path, target: Path) -> None:
    """Unlike a rename, this never replaces the target."""
    try:
        target.hardlink_to(path)
    except FileExistsError:
        raise
    except OSError:  # Another file system, or one without hard links.
        with path.open("rb") as original, target.open("xb") as copy:
            try:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(copy.fileno())
            except OSError:
                target.unlink()
                raise
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
