"""The part of the journal that holds frames until they have a result, and the files that they came from."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from rimsight import limits
from rimsight.errors import JournalError
from rimsight.sources.file_records import FileRecord, Stamp
from rimsight.sources.frame import Frame
from rimsight.station.shared_database import SharedDatabase

_NAMES_PER_READ = 200
_SUSPECT_FRAMES = 128  # as many as four workers have in hand
_MOST_RETRIES = 3


class JournalSpool:
    """Safe to share between threads."""

    def __init__(self, database: SharedDatabase, on_spooled: Callable[[], None]) -> None:
        self._database, self._on_spooled = database, on_spooled
        self.frame_count: int
        self.picture_bytes: int
        [(self.frame_count, self.picture_bytes)] = self._database.query(
            "SELECT count(*), coalesce(sum(length(picture)), 0) FROM spool"
        )
        # One of the frames that the last run left behind may be what ended it.
        self._last_suspect: int
        [(self._last_suspect,)] = self._database.query(
            "SELECT coalesce(max(position), 0) FROM (SELECT position FROM spool ORDER BY 1 LIMIT ?)",
            _SUSPECT_FRAMES,
        )

    def has_room(self) -> bool:
        # On a full disk, pictures that can wait in their folder must not take the space that results need.
        return self.picture_bytes < limits.SPOOL_BYTES and not self._database.fails_to("store results")

    def accept(self, frames: Sequence[Frame], records: Mapping[str, FileRecord | None]) -> None:
        with self._database.lock:
            with self._database.commit("spool pictures") as database:
                database.executemany(
                    "INSERT INTO spool (id, source, file, fault, picture) VALUES (?, ?, ?, ?, ?)",
                    [(f.id, f.source, f.file and os.fsencode(f.file), f.fault, f.picture) for f in frames],
                )
                database.executemany(
                    "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
                    [(os.fsencode(name), *r.stamp, r.digest, r.frame_id) for name, r in records.items() if r],
                )
                database.executemany(
                    "DELETE FROM files WHERE name = ?",
                    [(os.fsencode(name),) for name, record in records.items() if not record],
                )
            self._count(frames, +1)
        self._on_spooled()

    def spooled(self, after: int, most_frames: int, most_bytes: int) -> list[tuple[int, Frame]]:
        """The next frames with their positions, ending with the one that goes over `most_bytes`.

        Those that an earlier run left come alone, each after the last has its result, so that a picture
        which kills the process can be told from its neighbours.
        """
        with self._database.lock:
            [(oldest,)] = self._database.query("SELECT min(position) FROM spool")
            if oldest is None or oldest > self._last_suspect:
                return self._frames(after, most_frames, most_bytes)
            if oldest <= after:
                return []
            [(_, frame)] = self._frames(after, 1, most_bytes)
            return [(oldest, self._retry(oldest, frame))]

    def _retry(self, position: int, frame: Frame) -> Frame:
        [(retries,)] = self._database.query("SELECT count(*) FROM retries WHERE position = ?", position)
        if retries >= _MOST_RETRIES:
            return replace(frame, fault=f"the station stopped {retries} times while inspecting this picture")
        # On a full disk the frame goes on uncounted: only its result can make room.
        with suppress(JournalError), self._database.commit("store results") as database:
            database.execute("DELETE FROM retries WHERE position != ?", (position,))
            database.execute("INSERT INTO retries VALUES (?)", (position,))
        return frame

    def _frames(self, after: int, most_frames: int, most_bytes: int) -> list[tuple[int, Frame]]:
        with self._database.lock:
            last = after
            for position, size in self._database.query(
                "SELECT position, length(picture) FROM spool WHERE position > ? ORDER BY 1 LIMIT ?",
                after,
                most_frames,
            ):
                last, most_bytes = position, most_bytes - size
                if most_bytes < 0:
                    break
            rows = self._database.query(
                "SELECT * FROM spool WHERE position > ? AND position <= ? ORDER BY 1", after, last
            )
        return [
            (position, Frame(source, picture, fault, file and os.fsdecode(file), frame_id))
            for position, frame_id, source, file, fault, picture in rows
        ]

    def note_left(self, frames: Sequence[Frame]) -> None:
        """The commit that stored their results has taken them out."""
        self._count(frames, -1)

    def is_spooled(self, frame_id: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM spool WHERE id = ?", frame_id))

    def file_record(self, name: str) -> FileRecord | None:
        for _, *stamp, digest, frame_id in self._database.query(
            "SELECT * FROM files WHERE name = ?", os.fsencode(name)
        ):
            return FileRecord(Stamp(*stamp), digest, frame_id)
        return None

    def file_names(self, prefix: str) -> Iterator[str]:
        after = start = os.fsencode(prefix)
        while rows := self._database.query(
            "SELECT name FROM files WHERE name > ? ORDER BY 1 LIMIT ?", after, _NAMES_PER_READ
        ):
            for (after,) in rows:
                if not after.startswith(start):
                    return
                yield os.fsdecode(after)

    def _count(self, frames: Sequence[Frame], sign: int) -> None:
        self.frame_count += sign * len(frames)
        self.picture_bytes += sign * sum(len(frame.picture) for frame in frames)
