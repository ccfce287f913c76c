"""CSV, TSV and xlsx files as rows of text cells."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rimsight import limits
from rimsight.errors import TableError

_SEPARATORS = ",;\t|"
_SAVE_AS = 'Save it as "CSV UTF-8" or as an Excel workbook (.xlsx).'
_CELL_ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_EMOJI_STYLE = "\N{VARIATION SELECTOR-16}"


@dataclass(frozen=True)
class Row:
    line: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    cells: dict[int, str]
    """By column, counted from 0. Blank cells are left out, and so are blank rows."""


def column_letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_text_splits(path: Path) -> list[list[Row]]:
    """The rows under each separator that people use: only the content can tell which one is meant."""
    content = _read_bytes(path, limits.TABLE_TEXT_BYTES)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise TableError(f"it is not UTF-8 text. {_SAVE_AS}") from None
    if "\0" in text:
        raise TableError(f"it is not UTF-8 text. {_SAVE_AS}")
    return [_split(text, separator) for separator in _SEPARATORS]


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by its name."""
    content = _read_bytes(path, limits.WORKBOOK_BYTES)
    try:
        _check_workbook(content)
        sheets = {}
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                    sheets[about.name] = _rows(enumerate(values, start=1))
        return sheets
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        EOFError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        raise TableError(f"it is damaged, locked by a password or not a workbook. {_SAVE_AS}") from error


def require_cell_count(count: int) -> None:
    if count > limits.TABLE_CELLS:
        raise TableError(
            f"it spans more than {limits.TABLE_CELLS:,} cells. "
            "Copy the table alone, without stray cells far from it, to a new file."
        )


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise TableError(f"{error.strerror}. Give the path of a CSV, TSV or xlsx file.") from error
    if len(content) > limit:
        raise TableError(f"it is larger than {limit // limits.MIB} MiB. Copy the table alone to a new file.")
    return content


def _split(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return _rows((reader.line_num, cells) for cells in reader if any(cells))
    except csv.Error as error:
        raise TableError(f"line {reader.line_num}: {error}. Look for a quote that is not closed.") from error


def _rows(numbered: Iterable[tuple[int, Sequence[object]]]) -> list[Row]:
    rows, count = [], 0
    for line, values in numbered:
        cells = {i: text for i, value in enumerate(values) if value != "" and (text := _as_text(value))}
        if cells:
            count += len(cells)
            require_cell_count(count)
            rows.append(Row(line, cells))
    return rows


def _as_text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        # A class with the code 101 must match the folder 101, not 101.0.
        return str(value).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value)).replace(_EMOJI_STYLE, "").strip()


def _check_workbook(content: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot: measure it first."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Calamine would also open other zipped formats, which are not measured here.
        archive.getinfo("xl/workbook.xml")
        # Example photos pasted beside the table are never unpacked.
        parts = [part for part in archive.infolist() if not part.filename.startswith("xl/media/")]
        if sum(part.file_size for part in parts) > limits.WORKBOOK_UNPACKED_BYTES:
            raise TableError(
                f"it unpacks to more than {limits.WORKBOOK_UNPACKED_BYTES // limits.MIB} MiB. "
                "Copy the table alone to a new file."
            )
        area = 0
        for part in parts:
            if part.filename.endswith(".xml"):
                area += _filled_area(ElementTree.fromstring(archive.read(part)))
                require_cell_count(area)


def _filled_area(sheet: ElementTree.Element) -> int:
    """The number of cells from A1 to the last row and column that hold a value."""
    height = width = line = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        # Addresses are optional: without one, a row or a cell follows the one before.
        line, column = int(row.get("r", line + 1)), 0
        for cell in row:
            column += 1
            if address := _CELL_ADDRESS.fullmatch(cell.get("r", "").upper()):
                column = sum(26**i * (ord(c) - ord("A") + 1) for i, c in enumerate(reversed(address[1])))
                line = int(address[2])
            if len(cell):
                height, width = max(height, line), max(width, column)
                if cell.find("{*}f") is not None and cell.get("t") != "str" and not cell.findtext("{*}v"):
                    raise TableError(
                        f"the formula in cell {column_letters(column - 1)}{line} has never been calculated. "
                        "Open the file in a spreadsheet program and save it again."
                    )
    return height * width
