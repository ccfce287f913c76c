"""Writes that survive a power cut."""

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
    sync(draft)
    draft.replace(target)
    sync(target.parent)


def write_whole(target: Path, content: bytes) -> None:
    draft = target.with_suffix(".draft")
    draft.write_bytes(content)
    put_in_place(draft, target)
