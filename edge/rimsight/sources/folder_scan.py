"""Finds the files that no event announced: those there at the start, and those on a network share."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.inspection.picture_files import is_clutter, is_picture_name
from rimsight.sources.file_records import Stamp, stamp_of
from rimsight.sources.finished_files import CLAIM_PREFIX, release_claim

_SLICE_ENTRIES = 200
_SHARE_OF_A_CORE = 0.006
_PAUSE_SECONDS = 1.0


class FolderScan:
    """Works in short slices, so that a huge folder neither delays new files nor keeps the station busy."""

    def __init__(
        self,
        root: Path,
        alarms: Alarms,
        on_folder: Callable[[str], None],
        on_file: Callable[[str, Stamp], bool],
        sweep: Callable[[], Iterator[None]],
    ) -> None:
        """`on_file` says whether the file is known. `sweep` forgets the files that have gone."""
        self._root = root
        self._alarms = alarms
        self._on_folder = on_folder
        self._on_file = on_file
        self._sweep = sweep
        self._hurried_folders: dict[str, None] = {}
        self._hurried: Iterator[None] | None = None
        self._routine = self._walk_everything()
        self._routine_due = 0.0
        self._known_files = 0
        self._errors = 0

    @property
    def due(self) -> float:
        return 0.0 if self._hurried or self._hurried_folders else self._routine_due

    def hurry(self, folder: str) -> None:
        """Scans one folder at full speed."""
        self._hurried_folders[folder] = None

    def step(self) -> None:
        if self._hurried or self._hurried_folders:
            walk = self._hurried or self._walk_hurried()
            self._hurried = walk if _advance(walk) else None
            return
        started, pause = time.thread_time(), 0.0
        if not _advance(self._routine):
            self._routine, pause = self._walk_everything(), _PAUSE_SECONDS
        self._routine_due = time.monotonic() + max(pause, (time.thread_time() - started) / _SHARE_OF_A_CORE)

    def _walk_hurried(self) -> Iterator[None]:
        while self._hurried_folders:
            folder = next(iter(self._hurried_folders))
            del self._hurried_folders[folder]
            yield from self._walk(folder)

    def _walk_everything(self) -> Iterator[None]:
        self._known_files = self._errors = 0
        yield from self._walk("")
        if not self._errors:
            self._alarms.clear("folder_unreadable")
            # A share that is not mounted looks like an emptied folder, and its files will be back.
            if self._known_files:
                yield from self._sweep()

    def _walk(self, top: str) -> Iterator[None]:
        folders = [top]
        while folders:
            folder = folders.pop()
            self._on_folder(folder)
            try:
                with os.scandir(self._root / folder) as entries:
                    for entry in entries:
                        self._visit(entry, folder + entry.name, folders)
                        yield
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._note(error)

    def _visit(self, entry: os.DirEntry[str], name: str, folders: list[str]) -> None:
        try:
            if entry.is_dir(follow_symlinks=False):
                if not is_clutter(entry.name) and entry.name != "lost+found":
                    folders.append(name + "/")
            elif is_picture_name(entry.name) and entry.is_file():
                self._known_files += self._on_file(name, stamp_of(entry.stat()))
            elif entry.name.startswith(CLAIM_PREFIX):
                release_claim(Path(entry.path))
        except FileNotFoundError:
            pass
        except OSError as error:
            self._note(error)

    def _note(self, error: OSError) -> None:
        self._errors += 1
        self._alarms.set("folder_unreadable", f"Cannot read {error.filename}: {error.strerror}.")


def _advance(walk: Iterator[None]) -> bool:
    """Whether there is more to do."""
    return len(list(islice(walk, _SLICE_ENTRIES))) == _SLICE_ENTRIES
