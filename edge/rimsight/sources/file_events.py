"""What the kernel reports about a tree of folders. Where it reports nothing, scans find the files."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from inotify_simple import INotify, flags

from rimsight.alarms import Alarms


class Change(Enum):
    CREATED = auto()
    WRITING = auto()
    CLOSED = auto()
    METADATA = auto()
    MOVED_IN = auto()
    MOVED_OUT = auto()
    DELETED = auto()
    NEW_FOLDER = auto()
    EVENTS_LOST = auto()


@dataclass(frozen=True)
class FileEvent:
    change: Change
    # Relative to the root. A folder's name ends in a slash, and the root's is empty.
    name: str
    moved_from: str | None = None


_CHANGES = {
    flags.CREATE: Change.CREATED,
    flags.MODIFY: Change.WRITING,
    flags.CLOSE_WRITE: Change.CLOSED,
    flags.ATTRIB: Change.METADATA,
    flags.MOVED_TO: Change.MOVED_IN,
    flags.MOVED_FROM: Change.MOVED_OUT,
    flags.DELETE: Change.DELETED,
}
_WATCHED = sum(_CHANGES)
_REMEMBERED_MOVES = 64


class FileEvents:
    def __init__(self, root: Path, alarms: Alarms) -> None:
        self._root = root
        self._alarms = alarms
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}
        self._moves: dict[int, str] = {}

    def descriptors(self) -> list[int]:
        return [self._inotify.fileno()] if self._inotify else []

    def watch(self, folder: str) -> None:
        if sys.platform != "linux":
            return
        try:
            self._inotify = self._inotify or INotify()
            self._folders[self._inotify.add_watch(self._root / folder, _WATCHED | flags.EXCL_UNLINK)] = folder
        except (FileNotFoundError, PermissionError):
            pass  # The scan that follows meets the same error.
        except OSError as error:
            self._alarms.set(
                "file_events",
                f"No file events ({error.strerror}), so new files are found late. "
                "Raise fs.inotify.max_user_watches and max_user_instances, then restart.",
            )

    def reset(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify, self._folders = None, {}

    def read(self) -> Iterator[FileEvent]:
        for watch, mask, cookie, leaf in self._inotify.read(timeout=0) if self._inotify else ():
            if mask & flags.Q_OVERFLOW:
                yield FileEvent(Change.EVENTS_LOST, "")
            elif mask & flags.IGNORED:
                if self._folders.pop(watch, None) == "":
                    yield FileEvent(Change.NEW_FOLDER, "")
            elif leaf and watch in self._folders and (change := _CHANGES.get(mask & _WATCHED)):
                name = self._folders[watch] + leaf + ("/" if mask & flags.ISDIR else "")
                moved_from = self._pair_move(change, cookie, name)
                if not mask & flags.ISDIR:
                    yield FileEvent(change, name, moved_from)
                elif change is Change.MOVED_OUT:
                    self._unwatch(name)
                elif change in (Change.CREATED, Change.MOVED_IN):
                    yield FileEvent(Change.NEW_FOLDER, name, moved_from)

    def _pair_move(self, change: Change, cookie: int, name: str) -> str | None:
        if change is Change.MOVED_OUT:
            self._moves[cookie] = name
            if len(self._moves) > _REMEMBERED_MOVES:
                del self._moves[next(iter(self._moves))]
        return self._moves.pop(cookie, None) if change is Change.MOVED_IN else None

    def _unwatch(self, folder: str) -> None:
        for watch in [watch for watch, name in self._folders.items() if name.startswith(folder)]:
            del self._folders[watch]
            with suppress(OSError):
                if self._inotify:
                    self._inotify.rm_watch(watch)
