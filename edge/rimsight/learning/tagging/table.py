"""A table of pictures, with the tags and perhaps a caption of each."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rimsight import limits
from rimsight.errors import TableError
from rimsight.inspection.picture_files import Listings
from rimsight.learning.rows import Row
from rimsight.learning.spreadsheet import read_from_header
from rimsight.names import class_key

_HEADINGS = {
    "image": ("image", "images", "picture", "pictures", "file", "filename", "file_name", "path"),
    "tags": ("tags", "tag", "labels", "label"),
    "caption": ("caption", "captions"),
}
_BETWEEN_TAGS = re.compile("[,;|\n\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}]")
_BETWEEN_WORDS = re.compile(r"[\s/+&]+")


@dataclass(frozen=True)
class TaggedPicture:
    path: Path
    tags: frozenset[str]  # as `class_key` gives them
    captions: tuple[str, ...] = ()


def read_tag_table(path: Path) -> list[TaggedPicture]:
    """Paths are relative to the table. Rows that name the same picture add up."""
    try:
        if rows := read_from_header(path, lambda row: all(_headed(row, role) for role in ("image", "tags"))):
            return _pictures(path.parent, rows[0], rows[1:])
        raise TableError("it has no columns called image and tags. Write those headings above them.")
    except TableError as error:
        raise TableError(f"Tag table {path}: {error}") from error


def _headed(header: Row, role: str) -> list[int]:
    # Tags in a column `tags 2` must not go unread.
    numbering = "_0123456789" if role == "tags" else ""
    return [c for c, text in header.cells.items() if class_key(text).rstrip(numbering) in _HEADINGS[role]]


def _column(header: Row, role: str) -> int:
    """-1, where no row has a cell, if there is none."""
    columns = _headed(header, role)
    if len(columns) > 1:
        headings = " and ".join(repr(header.cells[column]) for column in columns)
        raise TableError(f"the columns {headings} could each be its {role} column. Keep one.")
    return columns[0] if columns else -1


def _pictures(folder: Path, header: Row, rows: list[Row]) -> list[TaggedPicture]:
    image_column, tags_column, caption_column = (_column(header, role) for role in _HEADINGS)
    listings, last_column = Listings(), max(header.cells)
    tags: defaultdict[Path, set[str]] = defaultdict(set)
    captions: defaultdict[Path, list[str]] = defaultdict(list)
    for row, own_tags in zip(rows, _tags(rows, tags_column), strict=True):
        if max(row.cells) > last_column:
            raise TableError(
                f"line {row.line} has more cells than the header. Put quotes around its tags and its caption."
            )
        words = row.name(caption_column).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()
        if len(words) > limits.CAPTION_WORDS:
            raise TableError(
                f"line {row.line} has a caption of over {limits.CAPTION_WORDS} words. Shorten it."
            )
        if written := row.shown(image_column):
            path = listings.find(folder, written)
            tags[path] |= own_tags
            captions[path] += [" ".join(words)] if words else []
        elif own_tags or words:
            raise TableError(f"line {row.line} names no picture. Fill it in, or remove the line.")
    if not tags:
        raise TableError("it lists no pictures. Write a row for each under the headings.")
    return [TaggedPicture(path, frozenset(tags[path]), tuple(captions[path])) for path in tags]


def _tags(rows: list[Row], column: int) -> list[frozenset[str]]:
    """Spaces separate tags, unless the column has commas or the like: then a tag may have several words."""
    cells = [row.name(column) for row in rows]
    punctuated = any(_BETWEEN_TAGS.search(cell) for cell in cells)
    names = [_BETWEEN_TAGS.split(cell) if punctuated else cell.split() for cell in cells]
    tags = [frozenset(filter(None, map(class_key, each))) for each in names]
    known = frozenset[str]().union(*tags)
    for row, each in zip(rows, names, strict=True):
        for name in each:
            words = list(filter(None, _BETWEEN_WORDS.split(name)))
            if len(words) > 1 and any(class_key(word) in known for word in words):
                raise TableError(
                    f"line {row.line}: {name.strip()!r} may be one tag or several, since other lines "
                    "separate their tags in another way. Separate them alike, or join a tag's words with _."
                )
    return tags
