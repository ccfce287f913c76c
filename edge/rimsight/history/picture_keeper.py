"""Saves the pictures of rejects and of some passed parts, within a budget. Inspection never waits for it."""

import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.history.pictures import (
    HEAT,
    PASSES,
    REJECTS,
    heat_file,
    kind_of,
    pictures_folder,
    stem_of,
    suffix_of,
)
from rimsight.history.settings import PicturesConfig
from rimsight.inspection.look import Outcome
from rimsight.wakeup import Wakeup

_PASSES_SHARE = 0.2  # of a full budget
_BLOCK = 4096
_TICK_SECONDS = 1.0
_LOSS_ALARM_SECONDS = 600.0


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


class _Shelf:
    """The files of one kind, which leave oldest first. Only the oldest folder's names are held in memory."""

    def __init__(self, root: Path) -> None:
        self.bytes = 0
        self._next_out: deque[Path] = deque()
        epochs: dict[Path, str] = {}
        last_written: dict[str, float] = {}
        for folder, _, names in os.walk(root):
            with suppress(OSError):
                files = [Path(folder, name).stat() for name in names]
                self.bytes += sum(_on_disk(file.st_size) for file in files)
                if folder != str(root):
                    epoch = epochs[Path(folder)] = folder.rpartition("-")[0]
                    last_written[epoch] = max([last_written.get(epoch, 0), *(f.st_mtime for f in files)])
        # Within an epoch the names give the order, whatever the clock did.
        self._folders = deque(sorted(epochs, key=lambda folder: (last_written[epochs[folder]], folder)))

    def save(self, path: Path, content: bytes) -> None:
        if not self._folders or self._folders[-1] != path.parent:
            self._folders.append(path.parent)
        # Renamed into place, so that no reader meets half a picture.
        draft = path.with_name(f"{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        self.bytes += _on_disk(len(content))

    def drop_oldest(self) -> None:
        while self._folders and not self._next_out:
            with suppress(OSError):
                self._next_out = deque(sorted(self._folders[0].iterdir()))
            if not self._next_out:
                with suppress(OSError):
                    self._folders.popleft().rmdir()
        if not self._next_out:
            self.bytes = 0  # someone else has removed them
            return
        with suppress(FileNotFoundError):
            path = self._next_out.popleft()
            size = _on_disk(path.stat().st_size)
            path.unlink()
            self.bytes -= size


class PictureKeeper:
    """`run` has a thread of its own."""

    def __init__(self, config: PicturesConfig, state_dir: Path, alarms: Alarms) -> None:
        self._config, self._state_dir, self._alarms = config, state_dir, alarms
        self._waiting: deque[Outcome] = deque()
        self._waiting_bytes = self._passes = self._lost = 0
        self._last_loss = 0.0
        self._lock, self._wakeup, self._stopping = threading.RLock(), Wakeup(), False
        self._shelves: dict[str, _Shelf] = {}

    def offer(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if not (size := sum(look.size for look in outcome.looks)) or not self._is_wanted(outcome):
                continue
            with self._lock:
                if self._waiting and self._waiting_bytes + size > limits.UNSAVED_PICTURE_BYTES:
                    self._count_loss("the disk was too slow")
                else:
                    self._waiting.append(outcome)
                    self._waiting_bytes += size
                    self._wakeup.set()

    def stop(self) -> None:
        self._stopping = True
        self._wakeup.set()

    def run(self) -> None:
        self._shelves = {kind: _Shelf(pictures_folder(self._state_dir) / kind) for kind in (REJECTS, PASSES)}
        while self._waiting or not self._stopping:
            outcome = self._waiting.popleft() if self._waiting else None
            try:
                has_room = self._make_room()
                if outcome and has_room:
                    self._save(outcome)
                    self._alarms.clear("pictures_failing")
                elif outcome:
                    self._count_loss("the disk was full")
            except (OSError, cv2.error) as error:
                self._alarms.set("pictures_failing", f"Pictures cannot be kept: {error}.")
                if outcome:
                    self._count_loss("they could not be written")
            if time.monotonic() > self._last_loss + _LOSS_ALARM_SECONDS:
                self._alarms.clear("pictures_skipped")
            if outcome:
                with self._lock:
                    self._waiting_bytes -= sum(look.size for look in outcome.looks)
            else:
                self._wakeup.wait(_TICK_SECONDS)
        with suppress(OSError):
            self._make_room()

    def _count_loss(self, cause: str) -> None:
        with self._lock:
            self._lost, self._last_loss = self._lost + 1, time.monotonic()
            self._alarms.set(
                "pictures_skipped",
                f"Parts whose pictures were not kept: {self._lost}, most recently because {cause}.",
            )

    def _is_wanted(self, outcome: Outcome) -> bool:
        if kind_of(outcome.result) == REJECTS:
            return bool(self._config.budget_mb)
        self._passes, every = self._passes + 1, self._config.pass_every
        return bool(self._config.budget_mb and every and (self._passes - 1) % every == 0)

    def _save(self, outcome: Outcome) -> None:
        shelf = self._shelves[kind_of(outcome.result)]
        for look in outcome.looks:
            stem = stem_of(self._state_dir, outcome.result, look.camera)
            if look.margin is not None:
                shelf.save(stem.with_suffix(HEAT), heat_file(look.margin))
            if content := look.as_file(".png"):
                shelf.save(stem.with_suffix(suffix_of(content)), content)

    def _make_room(self) -> bool:
        """Whether the disk has space to spare. If not, pictures go, so that results need not."""
        rejects, passes = self._shelves[REJECTS], self._shelves[PASSES]
        budget = self._config.budget_mb * 1e6
        free = shutil.disk_usage(self._state_dir).free
        short = limits.FREE_DISK_BYTES - free
        kept = rejects.bytes + passes.bytes
        allowed = max(min(budget, kept - short), 0)
        while rejects.bytes + passes.bytes > allowed:
            (passes if passes.bytes > _PASSES_SHARE * allowed else rejects).drop_oldest()
        # The alarm lasts until there is clearly room, or it would come and go with each picture.
        if short > 0:
            self._alarms.set(
                "disk_low", f"The disk of {self._state_dir} is nearly full, so pictures are removed."
            )
        elif free > 1.5 * limits.FREE_DISK_BYTES:
            self._alarms.clear("disk_low")
        return short < kept
