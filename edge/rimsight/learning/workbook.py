"""An xlsx file as rows."""

import io
import re
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import attrgetter
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rimsight import limits
from rimsight.errors import TableError
from rimsight.learning.marks import mark_value
from rimsight.learning.rows import SAVE_AS, Row, column_letters, require_cell_count, to_rows

_CELL_ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_Corner = tuple[int, int]  # row and column, from 0


def read_workbook(content: bytes) -> dict[str, list[Row]]:
    """The visible sheets, by name."""
    try:
        _check_workbook(content)
        sheets = {}
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                    sheets[about.name] = to_rows(enumerate(values, start=1))
                    _note_merges(sheets[about.name], sheet.merged_cell_ranges or (), sheet.end or (0, 0))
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
        raise TableError(f"it is damaged, locked by a password or not a workbook. {SAVE_AS}") from error


def _note_merges(rows: list[Row], merges: Iterable[tuple[_Corner, _Corner]], last: _Corner) -> None:
    """Only a mark counts across columns too: words that span several are a title or a note."""
    count, line = 0, attrgetter("line")
    for (top, left), (bottom, right) in merges:
        within = rows[bisect_left(rows, top + 1, key=line) : bisect_right(rows, bottom + 1, key=line)]
        text = within[0].cells.get(left, "") if within else ""
        columns = range(left, 1 + (left if mark_value(text) is None else min(right, last[1])))
        count += len(within) * max(len(columns), 1)
        require_cell_count(count)
        for row in within:
            row.merged.update(dict.fromkeys(columns, text))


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
