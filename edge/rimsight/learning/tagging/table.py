"""A table of pictures, with the tags and perhaps a caption of each."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from rimsight import limits
from rimsight.errors import TableError
from rimsight.learning.spreadsheet import Row, is_workbook, read_sheets, read_text_splits
from rimsight.names import class_key

_HEADINGS = {
    "image": ("image", "images", "picture", "pictures", "file", "filename", "file_name", "path"),
    "tags": ("tags", "tag", "labels", "label"),
    "caption": ("caption", "captions"),
}
_BETWEEN_TAGS = re.compile("[,;|\n\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}]")


@dataclass(frozen=True)
class TaggedPicture:
    path: Path
    tags: frozenset[str]  # as `class_key` gives them
    captions: tuple[str, ...] = ()


def read_tag_table(path: Path) -> list[TaggedPicture]:
    """Paths are relative to the table. Rows that name the same picture add up."""
    try:
        for rows in read_sheets(path).values() if is_workbook(path) else read_text_splits(path):
            for position, row in enumerate(rows):
                if columns := _columns(row):
                    return _pictures(path.parent, row, rows[position + 1 :], columns)
        raise TableError("it has no columns called image and tags. Write those headings above them.")
    except TableError as error:
        raise TableError(f"Tag table {path}: {error}") from error


def _columns(header: Row) -> dict[str, int] | None:
    found = {
        role: [column for column, text in header.cells.items() if class_key(text) in headings]
        for role, headings in _HEADINGS.items()
    }
    if not (found["image"] and found["tags"]):
        return None
    for role, columns in found.items():
        if len(columns) > 1:
            headings = " and ".join(repr(header.cells[column]) for column in columns)
            raise TableError(f"the columns {headings} could each be its {role} column. Keep one.")
    return {role: columns[0] for role, columns in found.items() if columns}


def _pictures(folder: Path, header: Row, rows: list[Row], columns: dict[str, int]) -> list[TaggedPicture]:
    rows = [row for row in rows if row.cells != header.cells]
    pictures: dict[Path, TaggedPicture] = {}
    for row, tags in zip(rows, _tags(rows, columns["tags"]), strict=True):
        if max(row.cells) > max(header.cells):
            raise TableError(
                f"line {row.line} has more cells than the header. Put quotes around its tags and its caption."
            )
        words = row.cells.get(columns.get("caption", -1), "").split()
        if len(words) > limits.CAPTION_WORDS:
            raise TableError(
                f"line {row.line} has a caption of over {limits.CAPTION_WORDS} words. Shorten it."
            )
        if columns["image"] not in row.cells:
            if tags or words:
                raise TableError(f"line {row.line} names no picture. Fill it in, or remove the line.")
            continue
        path = folder / row.cells[columns["image"]].replace("\\", "/")
        known = pictures.get(path, TaggedPicture(path, frozenset()))
        captions = (*known.captions, " ".join(words)) if words else known.captions
        pictures[path] = replace(known, tags=known.tags | tags, captions=captions)
    if not pictures:
        raise TableError("it lists no pictures. Write a row for each under the headings.")
    return list(pictures.values())


def _tags(rows: list[Row], column: int) -> list[frozenset[str]]:
    """Spaces separate tags, unless the column has commas or the like: then a tag may have several words."""
    cells = [row.cells.get(column, "") for row in rows]
    punctuated = any(_BETWEEN_TAGS.search(cell) for cell in cells)
    names = [_BETWEEN_TAGS.split(cell) if punctuated else cell.split() for cell in cells]
    tags = [frozenset(filter(None, map(class_key, each))) for each in names]
    known = frozenset[str]().union(*tags)
    for row, each in zip(rows, names, strict=True):
        for words in map(str.split, each):
            if len(words) > 1 and any(class_key(word) in known for word in words):
                raise TableError(
                    f"line {row.line}: {' '.join(words)!r} may be one tag or several, since other lines "
                    "have commas, semicolons or bars between tags. Separate them alike, or join a tag's "
                    "words with _."
                )
    return tags
