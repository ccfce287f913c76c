"""Which files count as pictures."""

import os
from pathlib import Path

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff")


def is_clutter(name: str) -> bool:
    """Hidden files, and what Windows, macOS and NAS boxes leave behind."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx", "@eadir")


def is_picture_name(name: str) -> bool:
    return not is_clutter(name) and name.lower().endswith(PICTURE_SUFFIXES)


def pictures_under(folder: Path) -> list[Path]:
    """Every picture in a folder and its subfolders, in a stable order."""

    def refuse(error: OSError) -> None:
        raise error

    found: list[Path] = []
    visited: set[Path] = set()
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_clutter(name))
        found += (Path(parent, name) for name in sorted(names) if is_picture_name(name))
    return found
