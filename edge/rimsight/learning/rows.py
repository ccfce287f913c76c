"""The rows of a table, as text cells."""

import datetime
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from python_calamine import CellError

from rimsight import limits
from rimsight.errors import TableError

SAVE_AS = 'Save the table alone as "CSV UTF-8" or as an Excel workbook (.xlsx).'
_EMOJI_STYLE = "\N{VARIATION SELECTOR-16}"
# The error of a formula, or a long code that was cut to a power of ten.
_NOT_AS_TYPED = re.compile(r"#(N/A|NV|DIV/0!|[A-Z]+[!?])|\d[.,]\d+[Ee]\+\d+")


@dataclass(frozen=True)
class Row:
    line: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    cells: dict[int, str]
    """By column, counted from 0. Blank cells are left out, and so are blank rows."""
    dates: tuple[int, ...] = ()
    merged: dict[int, str] = field(default_factory=dict)
    """What the blank cells show that are merged with another."""

    def shown(self, column: int) -> str:
        return self.cells.get(column) or self.merged.get(column, "")

    def name(self, column: int) -> str:
        """The text of a cell that people type names in, unless a spreadsheet has replaced it."""
        if column in self.dates or _NOT_AS_TYPED.fullmatch(self.shown(column)):
            raise TableError(
                f"{self.quote(column)} is a spreadsheet's date, error or rounded number, not a name. "
                "Format the column as text, and type it again."
            )
        return self.shown(column)

    def quote(self, column: int) -> str:
        return f"{reprlib.repr(self.shown(column))} (line {self.line}, column {column_letters(column)})"


def column_letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def require_cell_count(count: int) -> None:
    if count > limits.TABLE_CELLS:
        raise TableError(
            f"it spans more than {limits.TABLE_CELLS:,} cells. "
            "Copy the table alone, without stray cells far from it, to a new file."
        )


def to_rows(numbered: Iterable[tuple[int, Sequence[object]]]) -> list[Row]:
    rows, count = [], 0
    for line, values in numbered:
        cells = {i: text for i, value in enumerate(values) if value != "" and (text := _as_text(value))}
        if cells:
            count += len(cells)
            require_cell_count(count)
            rows.append(Row(line, cells, tuple(i for i in cells if isinstance(values[i], datetime.date))))
    return rows


def _as_text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        # A class with the code 101 must match the folder 101, not 101.0.
        return str(value).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value)).replace(_EMOJI_STYLE, "").strip()
