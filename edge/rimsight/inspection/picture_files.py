"""Which files count as pictures, and finding them."""

import os
from pathlib import Path

from rimsight.names import file_key

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff")
_LEFTOVERS = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "system volume information", "lost+found")
_BINS = ("$recycle.bin", "#recycle", "@recycle")


def is_clutter(name: str) -> bool:
    """Hidden files, and what Windows, macOS and NAS boxes leave behind."""
    return name.startswith(".") or name.lower() in (*_LEFTOVERS, *_BINS)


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


class Listings:
    """Lists each folder once, by `file_key`, since data sets often come from Windows."""

    def __init__(self) -> None:
        self._entries: dict[Path, dict[str, Path]] = {}

    def __getitem__(self, folder: Path) -> dict[str, Path]:
        if folder not in self._entries:
            entries = sorted(folder.iterdir()) if folder.is_dir() else []
            self._entries[folder] = {file_key(e.name): e for e in entries if not is_clutter(e.name)}
        return self._entries[folder]

    def find(self, folder: Path, written: str) -> Path:
        """What a path means as Windows would read it. A name that exists as it is written stays so."""
        for name in Path(written.replace("\\", "/")).parts:
            exact = folder / name
            try:
                folder = exact if exact.exists() else self[folder].get(file_key(name), exact)
            except OSError:  # whoever reads the file says why it cannot be read
                folder = exact
        return folder
