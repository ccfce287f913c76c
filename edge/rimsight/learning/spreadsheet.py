"""CSV, TSV and xlsx files as rows of text cells."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from rimsight import limits
from rimsight.bounded_files import read_bytes, read_text
from rimsight.errors import TableError
from rimsight.learning.rows import SAVE_AS, Row, to_rows
from rimsight.learning.workbook import read_workbook

_SEPARATORS = ",;\t|"


def read_sheets(path: Path, likeness: Callable[[list[Row]], tuple[int, ...]]) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by its name.

    Text is one sheet. Only its content can tell which separator is meant: that with the highest `likeness`.
    """
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return read_workbook(read_bytes(path, limits.WORKBOOK_BYTES))
        text = read_text(path, limits.TABLE_TEXT_BYTES)
    except OSError as error:
        raise TableError(f"{error.strerror}. Give the path of a CSV, TSV or xlsx file.") from error
    except ValueError as error:
        raise TableError(f"{error}. {SAVE_AS}") from error
    splits = (_split(text, separator) for separator in _SEPARATORS)
    rows, open_quote = max(splits, key=lambda split: likeness(split[0]))
    if open_quote:
        raise TableError(f"line {open_quote} has a quote that is not closed, or an endless cell. Mend it.")
    return {"": rows}


def read_from_header(path: Path, is_header: Callable[[Row], bool]) -> list[Row]:
    """The header and the rows under it, less its repeats. Empty if there is none."""
    sheets = read_sheets(path, lambda rows: (any(map(is_header, rows)),))
    headers = {name: found for name, rows in sheets.items() if (found := next(filter(is_header, rows), None))}
    if len(headers) > 1:
        raise TableError(f"the sheets {', '.join(map(repr, headers))} each hold a table. Join or hide them.")
    if not headers:
        return []
    [(name, header)] = headers.items()
    return [header, *(row for row in sheets[name] if row.line > header.line and row.cells != header.cells)]


def _split(text: str, separator: str) -> tuple[list[Row], int | None]:
    """The rows, and the line of a quote that would swallow all the rest."""
    padded = text + "\n\n"
    last_line, start = padded.count("\n"), 1
    reader = csv.reader(io.StringIO(padded), delimiter=separator, skipinitialspace=True)

    def closed_rows() -> Iterator[tuple[int, list[str]]]:
        nonlocal start
        with suppress(csv.Error):
            for cells in reader:
                if cells and reader.line_num == last_line:
                    return
                start = reader.line_num + 1
                if any(cells):
                    yield reader.line_num, cells

    rows = to_rows(closed_rows())
    return rows, start if start <= last_line else None
