"""Writes that survive a power cut, and telling a failing disk from a bad file."""

import errno
import hashlib
import os
from pathlib import Path


def sync(path: Path) -> None:
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    sync(folder.parent)


def put_in_place(draft: Path, target: Path) -> None:
    try:
        sync(draft)
    except OSError:
        # After a failed sync, Linux reports success for the next one although the data is lost.
        draft.unlink(missing_ok=True)
        raise
    draft.replace(target)
    sync(target.parent)


def write_whole(target: Path, content: bytes) -> None:
    draft = target.with_suffix(".draft")
    draft.write_bytes(content)
    put_in_place(draft, target)


def has_hash(path: Path, sha256: str) -> bool:
    """A file that cannot be read has not."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
    except OSError:
        return False


def is_to_blame(error: BaseException | None) -> bool:
    """For this error, or for one that caused it. EINVAL is a malformed zip's seek to before its start."""
    while error is not None and not isinstance(error, OSError):
        error = error.__cause__
    return error is not None and error.errno != errno.EINVAL
