"""state_dir/lessons: a folder for each lesson, marked as pending until the station's state lists it.

Only a pending folder is ever removed, so that losing the state loses no picture.
"""

import fcntl
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rimsight.updates import disk
from rimsight.updates.ownership import as_owner_of

_PENDING = "pending"


@contextmanager
def _locked(lessons_dir: Path, how: int) -> Iterator[None]:
    descriptor = os.open(lessons_dir, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def new_folder(lessons_dir: Path) -> Iterator[Path]:
    """It is safe from tidying until the block ends, or this process dies."""
    folder = lessons_dir / os.urandom(6).hex()
    with ExitStack() as held:
        with as_owner_of(lessons_dir):
            lessons_dir.parent.mkdir(parents=True, exist_ok=True)
            disk.make_folder(lessons_dir)
            held.enter_context(_locked(lessons_dir, fcntl.LOCK_SH))
            disk.make_folder(folder)
            (folder / _PENDING).touch()
        yield folder


def discard(folder: Path) -> None:
    with suppress(OSError):
        if (folder / _PENDING).exists():
            # The mark goes last, so that an interrupted removal is taken up again.
            for path in sorted(folder.iterdir(), key=lambda path: path.name == _PENDING):
                path.unlink()
        folder.rmdir()


def tidy(lessons_dir: Path, listed: Collection[str]) -> None:
    """`listed` comes from a state that is saved."""
    with suppress(OSError):
        for name in listed:
            (lessons_dir / name / _PENDING).unlink(missing_ok=True)
        with _locked(lessons_dir, fcntl.LOCK_EX | fcntl.LOCK_NB):
            for folder in lessons_dir.iterdir():
                if folder.name not in listed:
                    discard(folder)
