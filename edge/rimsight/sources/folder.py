"""Takes each picture that arrives in a folder into the spool, once, and only when it is whole."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.inspection.picture_files import is_clutter, is_picture_name
from rimsight.sources.file_events import Change, FileEvent, FileEvents
from rimsight.sources.file_records import Intake, Spool, Stamp, stamp_at
from rimsight.sources.file_taker import FileTaker
from rimsight.sources.finished_files import FinishedFiles
from rimsight.sources.folder_scan import FolderScan
from rimsight.sources.frame import Frame
from rimsight.sources.settings import FolderConfig
from rimsight.sources.waiting_files import WaitingFile, WaitingFiles
from rimsight.wakeup import Wakeup

_SETTLE_SECONDS = 0.5
_RETRY_SECONDS = 0.5
_LOOKS_PER_COMMIT = 64
_BYTES_PER_COMMIT = 16 * limits.MIB


class FolderSource:
    """`run` has a thread of its own. Other threads call only `finished` and `stop`."""

    def __init__(self, config: FolderConfig, spool: Spool, alarms: Alarms) -> None:
        self._config = config
        self._root = config.path
        self._spool = spool
        self._alarms = alarms
        self._intake = Intake(spool)
        self._clear_away = FinishedFiles(config, self._intake, alarms).clear_if_done
        self._taker = FileTaker(config, self._intake, alarms, on_taken_before=self._clear_away)
        self._waiting = WaitingFiles()
        self._events = FileEvents(self._root, alarms)
        self._scan = FolderScan(self._root, alarms, self._events.watch, self._found, self._forget_missing)
        self._finished: deque[str] = deque()
        self._wakeup = Wakeup()
        self._stopping = False
        self._root_identity: tuple[int, int] | None = None
        self._found_due = 0.0
        self._check_root()

    @property
    def waiting_files(self) -> int:
        return len(self._waiting)

    @property
    def lost_files(self) -> int:
        return self._taker.lost_files

    def finished(self, frames: Iterable[Frame]) -> None:
        """These frames have their results in the journal."""
        if self._config.finished != "keep":
            self._finished.extend(frame.file for frame in frames if frame.file)
            self._wakeup.set()

    def stop(self) -> None:
        self._stopping = True
        self._wakeup.set()

    def run(self) -> None:
        while not self._stopping:
            try:
                due = self._work()
            except JournalError:
                # The journal has raised its alarm. Nothing was marked as taken, so a scan finds it all again.
                self._waiting.reschedule_dropped()
                self._scan.hurry("")
                self._wakeup.wait(_RETRY_SECONDS)
            else:
                self._wakeup.wait(min(due - time.monotonic(), 1.0), *self._events.descriptors())
        self._events.reset()

    def _work(self) -> float:
        """Does one slice of what is due, and returns when there is more."""
        self._read_events()
        self._check_root()
        self._intake.commit()
        for _ in range(min(len(self._finished), _LOOKS_PER_COMMIT)):
            if (name := self._finished.popleft()) and not self._waiting.get(name):
                self._clear_away(name)
        if not self._waiting.is_full and self._scan.due <= time.monotonic():
            self._scan.step()
        if has_room := self._spool.has_room():
            for _ in range(_LOOKS_PER_COMMIT):
                if self._intake.picture_bytes > _BYTES_PER_COMMIT or not (file := self._waiting.pop_due()):
                    break
                self._look_at(file)
        self._intake.commit()
        if self._finished:
            return 0.0
        due = self._waiting.next_due if has_room else time.monotonic() + _RETRY_SECONDS
        return due if self._waiting.is_full else min(due, self._scan.due)

    def _check_root(self) -> None:
        try:
            status = self._root.stat()
        except OSError as error:
            self._alarms.set("folder_missing", f"Waiting for the folder {self._root}: {error.strerror}.")
            self._events.reset()
            self._root_identity = None
            return
        if self._root_identity != (status.st_dev, status.st_ino):
            self._root_identity = (status.st_dev, status.st_ino)
            self._events.reset()
            self._events.watch("")
            self._scan.hurry("")
            self._alarms.clear("folder_missing")

    def _read_events(self) -> None:
        for event in self._events.read():
            leaf = event.name.rstrip("/").rpartition("/")[2]
            if event.change is Change.EVENTS_LOST:
                self._scan.hurry("")
            elif event.change is Change.NEW_FOLDER:
                if not is_clutter(leaf):
                    self._follow_folder(event)
            elif is_picture_name(leaf):
                self._note(event)

    def _follow_folder(self, event: FileEvent) -> None:
        if event.moved_from:
            for name in self._intake.names(event.moved_from):
                self._carry_record(name, event.name + name.removeprefix(event.moved_from))
        self._events.watch(event.name)
        self._scan.hurry(event.name)

    def _carry_record(self, old_name: str, new_name: str) -> bool:
        """A file that was taken before it was renamed is not a new one."""
        if record := self._intake.record(old_name):
            self._intake.forget(old_name)
            self._intake.remember(new_name, record)
        return record is not None

    def _note(self, event: FileEvent) -> None:
        name, now = event.name, time.monotonic()
        if event.change is Change.MOVED_OUT:
            if (moved := self._waiting.remove(name)) and moved.rewritten:
                self._intake.forget(name)
            return
        if event.change is Change.DELETED:
            self._intake.forget(name)
            if deleted := self._waiting.remove(name):
                self._taker.give_up(deleted)
            return
        carried = event.moved_from is not None and self._carry_record(event.moved_from, name)
        file = self._waiting.get(name)
        if not file and self._waiting.is_full:
            self._scan.hurry("")
            return
        file = file or WaitingFile(name)
        file.announced, file.incomplete_at = True, None
        if event.change is Change.WRITING:
            file.is_open, file.closed, file.unchanged_since = True, False, now
        elif event.change is Change.CREATED:
            file.closed = False
        elif event.change in (Change.CLOSED, Change.MOVED_IN):
            if file.is_open if event.change is Change.CLOSED else not carried:
                if file.unread:
                    self._taker.count_lost(name)
                file.rewritten = file.unread = True
            file.is_open, file.closed = False, True
        self._waiting.schedule(file, now if file.closed else now + _SETTLE_SECONDS)

    def _found(self, name: str, stamp: Stamp) -> bool:
        record = self._intake.record(name)
        if not self._waiting.get(name):
            if record and record.stamp == stamp:
                self._clear_away(name)
            else:
                # Files that are found together fall due together, and so are taken oldest first.
                if self._found_due < time.monotonic() + _SETTLE_SECONDS:
                    self._found_due = time.monotonic() + 1.5 * _SETTLE_SECONDS
                self._waiting.schedule(WaitingFile(name, stamp=stamp), self._found_due)
        return record is not None

    def _forget_missing(self) -> Iterator[None]:
        for name in self._spool.file_names(""):
            try:
                os.lstat(f"{self._root}/{name}")
            except FileNotFoundError:
                if not self._is_mounted():
                    return
                self._intake.forget(name)
            except OSError:
                return
            yield

    def _is_mounted(self) -> bool:
        identity = self._root_identity
        self._check_root()
        return identity is not None and identity == self._root_identity

    def _look_at(self, file: WaitingFile) -> None:
        stamp = stamp_at(self._root / file.name)
        # A write before the stamp shows in these events, and a write after it changes the stamp.
        self._read_events()
        if self._waiting.get(file.name) is not file or file.due is not None:
            return
        if stamp is None:
            self._waiting.remove(file.name)
            self._taker.give_up(file)
        elif self._taker.take(file, stamp):
            self._waiting.remove(file.name)
        else:
            self._waiting.schedule(file, time.monotonic() + _SETTLE_SECONDS)
