"""The DATA folder: a subfolder of pictures for each class."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from rimsight.errors import DataError
from rimsight.inspection.picture_files import PICTURE_SUFFIXES, is_clutter, is_picture_name, pictures_under
from rimsight.learning.attribute_table import AttributeTable
from rimsight.names import GOOD, class_key
from rimsight.progress import say

_LAYOUT = "Give a folder that holds one subfolder of pictures for each class."
_LOOSE_PICTURES_NAMED = 5


def read_class_folders(root: Path | str) -> dict[str, list[Path]]:
    """The pictures of each class, by class key, both sorted. A folder with no pictures is left out."""
    root = Path(root)
    if not root.is_dir():
        raise DataError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}. {_LAYOUT}")
    try:
        entries = sorted(entry for entry in root.iterdir() if not is_clutter(entry.name))
        _refuse_strays(root, [entry for entry in entries if not entry.is_dir()])
        pictures = {entry: found for entry in entries if entry.is_dir() and (found := pictures_under(entry))}
        for entry in entries:
            if entry.is_dir() and entry not in pictures:
                _warn_of_other_files(entry)
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}. Make it readable, or move it away.") from error
    if not pictures:
        raise DataError(f"No pictures ({', '.join(PICTURE_SUFFIXES)}) in {root}. {_LAYOUT}")
    return {key: pictures[folder] for key, folder in sorted(by_class(pictures).items())}


def by_class(folders: Iterable[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for folder in folders:
        key = class_key(folder.name)
        if not key:
            raise DataError(f"The name of {folder} has no letter or digit. Name it after its class.")
        if key in named:
            raise DataError(f"{named[key]} and {folder} are both the class {key!r}. Merge or rename them.")
        named[key] = folder
    return named


def require_rows(classes: Iterable[str], table: AttributeTable) -> None:
    """Refuse class keys that the table does not describe. `good` needs no row."""
    defects = set(classes) - {GOOD}
    missing = sorted(defects - set(table.classes))
    if not missing:
        return
    # A row that already has its folder is not the one that was misspelt.
    free_rows = [name for name in table.classes if name not in defects] or table.classes
    listed = ", ".join(f"{name!r}{_nearest(name, free_rows)}" for name in missing)
    if set(missing) <= set(table.attributes):
        fix = "The table has them as columns: turn it, so that each class is a row."
    else:
        fix = "Add a row for each, or rename the folder to match its row."
    raise DataError(f"The attribute table has no row for these class folders: {listed}. {fix}")


def _nearest(name: str, rows: Iterable[str]) -> str:
    return "".join(f" (nearest row: {row!r})" for row in get_close_matches(name, rows, n=1, cutoff=0))


def _warn_of_other_files(folder: Path) -> None:
    """A folder of HEIC or WebP pictures would turn a seen class into a described one."""
    if other := next(
        (file for file in folder.iterdir() if not is_clutter(file.name) and file.is_file()), None
    ):
        say(f"Warning: {folder} has no JPEG, PNG, BMP or TIFF picture, only files such as {other.name}.")


def _refuse_strays(root: Path, files: list[Path]) -> None:
    for file in files:
        # A link to a share that is not mounted would turn a seen class into a described one.
        if not file.exists():
            raise DataError(f"{file} is a link to {file.readlink()}, which is missing. Mend or delete it.")
    loose = [file.name for file in files if is_picture_name(file.name)]
    if loose:
        others = len(loose) - _LOOSE_PICTURES_NAMED
        listed = ", ".join(loose[:_LOOSE_PICTURES_NAMED]) + (f" and {others} more" if others > 0 else "")
        raise DataError(f"Pictures lie loose in {root}: {listed}. Move each into the subfolder of its class.")
