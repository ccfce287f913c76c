"""The attribute table: a row for each defect class, a column for each attribute."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rimsight.errors import TableError
from rimsight.learning.marks import LETTER_X, TICKS, mark_value
from rimsight.learning.rows import Row, column_letters, require_cell_count
from rimsight.learning.spreadsheet import read_sheets
from rimsight.names import GOOD, class_key

_PREFERRED_SHEET = "attributes"
_NOTE_HEADINGS = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
_LAYOUT = (
    "Write the attribute names in one row, and under it a row for each class: its name, then its marks, "
    "separated by commas, semicolons or tabs."
)
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class AttributeTable:
    """Names are keys as `class_key` gives them, in the file's order."""

    attributes: tuple[str, ...]
    classes: tuple[str, ...]
    rows: NDArray[np.float32]
    """[classes, attributes], from 0 to 1."""

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, AttributeTable)
            and (self.attributes, self.classes) == (other.attributes, other.classes)
            and np.array_equal(self.rows, other.rows)
        )


def read_attribute_table(path: Path | str) -> AttributeTable:
    """Read a CSV, TSV or xlsx file. A row for `good` is left out, as it describes no defect."""
    path = Path(path)
    try:
        return _table(_choose_sheet(read_sheets(path, _likeness_to_a_table)))
    except TableError as error:
        raise TableError(f"Attribute table {path}: {error}") from error


def _mark_count(row: Row) -> int:
    return sum(mark_value(text) is not None for text in row.cells.values())


def _word_columns(row: Row) -> set[int]:
    return {column for column, text in row.cells.items() if mark_value(text) is None}


def _likeness_to_a_table(rows: list[Row]) -> tuple[int, int]:
    return sum(map(_mark_count, rows)), sum(len(row.cells) for row in rows)


def _choose_sheet(sheets: dict[str, list[Row]]) -> list[Row]:
    for name, rows in sheets.items():
        if class_key(name) == _PREFERRED_SHEET and rows:
            return rows
    tables = [name for name, rows in sheets.items() if sum(_mark_count(row) > 0 for row in rows) > 1]
    if len(tables) > 1:
        raise TableError(
            f"the sheets {', '.join(map(repr, tables))} all hold marks. "
            f"Rename the one to use to {_PREFERRED_SHEET!r}."
        )
    return sheets[tables[0]] if tables else max(sheets.values(), key=_likeness_to_a_table, default=[])


def _table(rows: list[Row]) -> AttributeTable:
    name_column = _find_name_column(rows)
    header = _find_header(rows, name_column)
    body = _class_rows(rows[rows.index(header) + 1 :], name_column)
    attributes = _attribute_names(header, body, name_column)
    require_cell_count(len(body) * len(attributes))
    classes = _class_names(body, name_column, attributes)
    values = np.array([[_value(row, c, name) for c, name in attributes.items()] for row in body], np.float32)
    _refuse_x_beside_ticks(body, attributes)
    refuse_equal_rows(classes, values)
    return AttributeTable(tuple(attributes.values()), classes, values)


def _find_name_column(rows: list[Row]) -> int:
    """The leftmost of the columns with the most words beside marks. Titles have no say in it."""
    marked = [row for row in rows if _mark_count(row)] or rows
    words = Counter(column for row in marked for column in _word_columns(row))
    if not words:
        raise TableError(f"it holds no class names. {_LAYOUT}")
    return max(sorted(words), key=words.__getitem__)


def _find_header(rows: list[Row], name_column: int) -> Row:
    """The first of the rows with the most words in columns of marks. Whatever is above it is a title."""
    marked = {column for row in rows for column in row.cells.keys() - _word_columns(row)} - {name_column}
    header = max(rows, key=lambda row: len(_word_columns(row) & marked))
    words = len(_word_columns(header) - {name_column})
    classes_above = any(_mark_count(row) > 1 for row in rows[: rows.index(header)])
    if not words or words < _mark_count(header) or classes_above:
        raise TableError(f"it has no row of attribute names above its marks. {_LAYOUT}")
    return header


def _class_rows(below_header: list[Row], name_column: int) -> list[Row]:
    body = [row for row in below_header if not _is_good_or_comment(row, name_column)]
    end = max((i + 1 for i, row in enumerate(body) if len(row.cells) > 1 or _mark_count(row)), default=0)
    if not end:
        raise TableError(f"it has no marks under its attribute names. {_LAYOUT}")
    notes_stand_apart = end < len(body) and body[end].line > body[end - 1].line + 1
    return body[:end] if notes_stand_apart else body


def _is_good_or_comment(row: Row, name_column: int) -> bool:
    is_comment = row.cells[min(row.cells)].startswith("# ") and not _mark_count(row)
    return is_comment or class_key(row.cells.get(name_column, "")) == GOOD


def _attribute_names(header: Row, body: list[Row], name_column: int) -> dict[int, str]:
    names = {}
    for column in sorted({column for row in (header, *body) for column in row.cells} - {name_column}):
        name = class_key(header.name(column))
        if name in _NOTE_HEADINGS or (column < name_column and _numbers_the_rows(body, column)):
            continue
        if not name:
            row = next((row for row in body if column in row.cells), header)
            raise TableError(
                f"{row.quote(column)} has no attribute name above it on line {header.line}. "
                "Name the column, or clear it."
            )
        names[column] = name
    if not names:
        raise TableError(f"it has no attributes. {_LAYOUT}")
    if repeats := _repeats((name, column_letters(column)) for column, name in names.items()):
        listed = "; ".join(f"{name!r} heads columns {' and '.join(at)}" for name, at in repeats.items())
        raise TableError(f"line {header.line}: {listed}. Give each attribute one column.")
    return names


def _numbers_the_rows(body: list[Row], column: int) -> bool:
    found = [row.cells.get(column) for row in body]
    return any(found == [str(first + i) for i in range(len(body))] for first in (0, 1))


def _class_names(body: list[Row], name_column: int, attributes: dict[int, str]) -> tuple[str, ...]:
    names = tuple(class_key(row.name(name_column)) for row in body)
    for row, name in zip(body, names, strict=True):
        if not name:
            raise TableError(
                f"line {row.line} has no class name in column {column_letters(name_column)}. "
                "Name the class, or delete the row."
            )
        if attributes.keys().isdisjoint(row.cells):
            raise TableError(
                f"{row.quote(name_column)} has no marks. Mark its attributes if it is a class, "
                "or delete the row."
            )
    if repeats := _repeats((name, str(row.line)) for row, name in zip(body, names, strict=True)):
        listed = "; ".join(f"{name!r} is on lines {' and '.join(at)}" for name, at in repeats.items())
        raise TableError(f"{listed}. Give each class one row.")
    return names


def _value(row: Row, column: int, attribute: str) -> float:
    value = mark_value(row.shown(column) or "0")
    if value is None:
        raise TableError(
            f"{row.quote(column)} is not a mark for {attribute!r}. Write 1, x or yes; 0, no or nothing; "
            "or a share from 0 to 1, such as 0.5 or 50%. Head free text 'notes', and delete totals."
        )
    return value


def _refuse_x_beside_ticks(body: list[Row], columns: Iterable[int]) -> None:
    cells = [(row, column) for row in body for column in columns if column in row.cells]
    tick = next((row.quote(column) for row, column in cells if row.cells[column] in TICKS), None)
    cross = next((row.quote(column) for row, column in cells if row.cells[column] in LETTER_X), None)
    if tick and cross:
        raise TableError(
            f"{cross} could mean yes or no, because {tick} is a tick. "
            "Use one sign for yes, and 0 or nothing for no."
        )


def refuse_equal_rows(classes: tuple[str, ...], values: NDArray[np.float32]) -> None:
    if repeats := _repeats((row.tobytes(), repr(name)) for name, row in zip(classes, values, strict=True)):
        listed = "; ".join(f"{' and '.join(names)} have the same row" for names in repeats.values())
        raise TableError(f"{listed}. Add an attribute that tells them apart.")


def _repeats(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return {key: items for key, items in groups.items() if len(items) > 1}
