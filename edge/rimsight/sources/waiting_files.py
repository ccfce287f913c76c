"""Files that were noticed and not yet taken, each with the time of its next look."""

import heapq
import math
import time
from dataclasses import dataclass, field

from rimsight import limits
from rimsight.sources.completeness import Beginning
from rimsight.sources.file_records import Stamp


@dataclass
class WaitingFile:
    name: str
    due: float | None = None
    stamp: Stamp | None = None
    unchanged_since: float = field(default_factory=time.monotonic)
    # What events have shown. A file on a network share has none.
    announced: bool = False
    is_open: bool = False
    closed: bool = False
    rewritten: bool = False
    unread: bool = False
    # What the last look found, if that was only the start of a picture.
    beginning: Beginning | None = None
    incomplete_at: Stamp | None = None


class WaitingFiles:
    def __init__(self) -> None:
        self._files: dict[str, WaitingFile] = {}
        self._looks: list[tuple[float, int, str]] = []

    def __len__(self) -> int:
        return len(self._files)

    @property
    def is_full(self) -> bool:
        return len(self._files) >= limits.WAITING_FILES

    @property
    def next_due(self) -> float:
        return self._looks[0][0] if self._looks else math.inf

    def get(self, name: str) -> WaitingFile | None:
        return self._files.get(name)

    def schedule(self, file: WaitingFile, due: float) -> None:
        """Of files that are due together, the oldest comes first."""
        self._files[file.name] = file
        if file.due is None or due < file.due:
            file.due = due
            heapq.heappush(self._looks, (due, file.stamp.modified_ns if file.stamp else 0, file.name))

    def reschedule_dropped(self) -> None:
        """After a look that an error cut short."""
        for file in [file for file in self._files.values() if file.due is None]:
            self.schedule(file, time.monotonic())

    def remove(self, name: str) -> WaitingFile | None:
        return self._files.pop(name, None)

    def pop_due(self) -> WaitingFile | None:
        """The file stays here until it is removed."""
        while self.next_due <= time.monotonic():
            due, _, name = heapq.heappop(self._looks)
            if (file := self._files.get(name)) and file.due == due:
                file.due = None
                return file
        return None
