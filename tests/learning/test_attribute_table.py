import csv
import datetime
import io
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rimsight import limits
from rimsight.errors import TableError
from rimsight.learning.attribute_table import AttributeTable, read_attribute_table
from rimsight.learning.marks import mark_value
from rimsight.names import class_key

HEADER = "defect,dark_gray,round,rough\n"
BODY = "oil_pollution,1,0,0.5\nscratch,0,1,1\ndust,0,0,1\n"
CLEAN = HEADER + BODY
TABLE = AttributeTable(
    ("dark_gray", "round", "rough"),
    ("oil_pollution", "scratch", "dust"),
    np.array([[1, 0, 0.5], [0, 1, 1], [0, 0, 1]], np.float32),
)
CELLS = [
    ["Defect", "Dark gray", "Round", "Rough"],
    ["Oil Pollution", "√", None, 0.5],
    ["Scratch", False, True, 1],
    ["Dust", 0, "no", "yes"],
]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save_and_read(content, suffix=".csv"):
        path = folder / f"缺陷{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_attribute_table(path)

    return save_and_read


def workbook(sheets, hidden=(), far_cell=None, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        if far_cell:
            sheet[far_cell] = "stray"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def with_part(content, name, size):
    buffer = io.BytesIO(content)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b" " * size)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Oil Pollution", "oil_pollution"),
        (" oil-pollution ", "oil_pollution"),
        ("OIL__POL\N{SOFT HYPHEN}LUTION", "oil_pollution"),
        (unicodedata.normalize("NFD", "Éclat"), "éclat"),
        ("Масляное пятно", "масляное_пятно"),
        ("油污", "油污"),
        ("खरोंच", "खरोंच"),
        ("???", ""),
    ],
)
def test_class_key(name, key):
    assert class_key(name) == key


@seeded
@given(st.text())
def test_a_key_is_its_own_key_and_ignores_normal_form(name):
    key = class_key(name)
    assert class_key(key) == key
    assert class_key(unicodedata.normalize("NFD", name)) == key


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (1, ["1", "1.0", "x", "X", "✓", "√", "Yes", "TRUE", "WAHR", "100%"]),
        (0, ["0", "0,00", "-", "No", "false", "✗", "0%"]),
        (0.5, ["0.5", "0,5", ".5", "1/2", "1 / 2", "½", "50%", "50,0 %", "5.00E-01"]),
        (None, ["2", "-1", "50", "150%", "1/0", "nan", "inf", "1e999", "n/a", "?", "1" * 5000]),
    ],
)
def test_marks(value, texts):
    assert [mark_value(text) for text in texts] == [value] * len(texts)


SAME_TABLE = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "quoted decimal comma": CLEAN.replace("0.5", '"0,5"'),
    "spaces": CLEAN.replace(",", " , "),
    "spelling": CLEAN.replace("oil_pollution", "Oil Pollution").replace("dark_gray", '"Dark\nGray"'),
    "titles": "Hub defects, line 1\nVersion,1\n,colour,shape,\n\n" + CLEAN,
    "empty corner": CLEAN.replace("defect", ""),
    "empty rows and columns": "".join(f",{line.replace(',', ',,')},\n,,\n" for line in CLEAN.splitlines()),
    "blanks": HEADER + "oil_pollution,x,,1/2\nscratch,,x,x\ndust,,,x\n",
    "ticks and crosses": HEADER + "oil_pollution,✔\ufe0f,❌,50%\nscratch,✗,✓,✓\ndust,✗,✗,✓\n",
    "footnote": CLEAN + "\nChecked by the paint shop\n",
    "comment": HEADER + "# paint\n" + BODY,
    "good": CLEAN + "Good,,,\n",
    "notes": HEADER.replace("\n", ",Notes\n") + BODY.replace("\n", ",ask Kim\n"),
    "row numbers": "".join(f"{i or 'No.'},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_text_as_people_save_it(read, form):
    table = read(SAME_TABLE[form])
    assert table == TABLE
    assert table.rows.dtype == np.float32


REFUSED = {
    "bad cell": (CLEAN.replace("0.5", "maybe"), r"'maybe' \(line 2, column D\).*'rough'.*Write 1"),
    "out of range": (CLEAN.replace("0.5", "50"), r"'50' \(line 2, column D\).*50%"),
    "first row all bad": (CLEAN.replace("1,0,0.5", "hi,lo,mid"), r"'hi' \(line 2, column B\)"),
    "unquoted decimal comma": (CLEAN.replace("0.5", "0,5"), r"'5' \(line 2, column E\) has no attribute"),
    "x beside a tick": (HEADER + "a,✓,x,x\nb,x,✓,x\n", r"'x' \(line 2, column C\) could mean yes or no"),
    "repeated class": (CLEAN + "Oil-Pollution,1,1,1\n", "'oil_pollution' is on lines 2 and 5"),
    "repeated attribute": (CLEAN.replace("round", "Dark Gray"), "'dark_gray' heads columns B and C"),
    "equal rows": (CLEAN + "block,no,no,yes\n", "'dust' and 'block' have the same row"),
    "nameless class": (CLEAN + ",1,1,1\n", "line 5 has no class name in column A"),
    "unmarked class": (CLEAN + "block,,,\n", r"'block' \(line 5, column A\) has no marks"),
    "no header": (BODY, "no row of attribute names"),
    "header below a class": ("block,1,1,1\n" + CLEAN, "no row of attribute names"),
    "header only": (HEADER, "no marks"),
    "empty": ("", "no class names"),
    "windows code page": ((CLEAN + "éclat,1,1,1").encode("cp1252"), 'not UTF-8.*"CSV UTF-8"'),
    "utf-16": (CLEAN.encode("utf-16-le"), "not UTF-8"),
    "open quote": ('defect,a,b,notes\np,1,0,"deep\nq,0,1,\n', "line 2 has a quote that is not closed"),
    "error for a name": (CLEAN + "#NAME?,1,1,1", "not a name"),
    "too many bytes": ("\n" * (limits.TABLE_TEXT_BYTES + 1), "larger than 4 MiB"),
    "too many cells": (
        "defect" + "".join(f",a{i}" for i in range(600)) + "".join(f"\nc{i},1" for i in range(600)),
        "more than 250,000 cells",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(TableError, match=f"缺陷.csv: .*{message}"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv: No such file"):
        read_attribute_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "content",
    [
        workbook({"Sheet": CELLS}),
        workbook({"Sheet": [["Hub defects"], [], *([None, *row] for row in CELLS)]}),
        workbook({"Cover": [["Read me"], ["Version", 1]], "Sheet": CELLS}),
        workbook({"Old": CELLS[:3], "Attributes": CELLS}),
        workbook({"New": CELLS, "Old": CELLS[:3]}, hidden=["Old"]),
        with_part(workbook({"Sheet": CELLS}), "xl/media/image1.png", limits.WORKBOOK_UNPACKED_BYTES),
    ],
    ids=["plain", "title and margin", "cover sheet", "named sheet", "hidden sheet", "large photo"],
)
def test_workbooks_as_people_save_them(read, content):
    assert read(content, ".XLSX") == TABLE


def test_a_merged_mark_counts_in_each_of_its_cells(read):
    rows = [["Hub defects"], ["defect", "a", "b", "c"], ["p", 1, 1], ["q", None, None, 0.5]]
    content = workbook({"Sheet": rows}, merged=("A1:D1", "B3:B4", "C3:D3"))
    assert read(content, ".xlsx").rows.tolist() == [[1, 1, 1], [1, 0, 0.5]]


def test_a_class_code_that_became_a_date_is_refused(read):
    with pytest.raises(TableError, match=r"line 5, column A.*not a name"):
        read(workbook({"Sheet": [*CELLS, [datetime.date(2020, 1, 2), 1, 1, 1]]}), ".xlsx")


def test_class_codes_in_a_workbook_stay_whole_numbers(read):
    content = workbook({"Sheet": [["code", "dark", "round"], [101, 1, 0], [102, 0, 1]]})
    assert read(content, ".xlsx").classes == ("101", "102")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook({"A": CELLS, "B": CELLS}), "sheets 'A', 'B' all hold marks"),
        (workbook({"A": [[], *CELLS, ["Block", 1, "#DIV/0!"]]}), r"'#DIV/0!' \(line 6, column C\)"),
        (workbook({"A": [*CELLS, ["Block", datetime.date(2020, 1, 2)]]}), "'2020-01-02' .* is not a mark"),
        (workbook({"A": [*CELLS, ["Block", 1, "=B5"]]}), "formula in cell C5 has never been calculated"),
        (workbook({"A": CELLS}, far_cell="XFD1048576"), "more than 250,000 cells"),
        (with_part(workbook({"A": CELLS}), "xl/big.xml", limits.WORKBOOK_UNPACKED_BYTES), "unpacks to more"),
        (workbook({"A": CELLS})[:2000], "damaged"),
    ],
    ids=["two tables", "error", "1/2 made a date", "formula", "far cell", "bomb", "cut short"],
)
def test_refused_workbooks(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content, ".xlsx")


SPELLINGS = {0.0: ["0", "no", "FALSE", "-"], 0.25: ["0.25", "0,25", "1/4", "25%"], 1.0: ["1", "x", "Yes"]}


@seeded
@given(st.data(), st.integers(1, 5), st.sampled_from(",;\t|"), st.integers(0, 2), st.booleans())
def test_any_table_survives_any_way_of_writing_it(read, data, width, separator, margin, titled):
    row = st.tuples(*[st.sampled_from(list(SPELLINGS))] * width)
    rows = data.draw(st.lists(row, min_size=1, max_size=6, unique=True))
    lines = [["", *(f"Trait {i}" for i in range(width))]]
    for i, values in enumerate(rows):
        lines.append([f"Type-{i}", *(data.draw(st.sampled_from(SPELLINGS[value])) for value in values)])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([["Defects; hubs, 2nd line"]] * titled + [[""] * margin + line for line in lines])

    assert read(text.getvalue()) == AttributeTable(
        tuple(f"trait_{i}" for i in range(width)),
        tuple(f"type_{i}" for i in range(len(rows))),
        np.array(rows, np.float32),
    )


@seeded
@given(st.lists(st.lists(st.sampled_from(["", "a", "b", "good", "notes", "1", "0", "x", "✓", '"', "?"]))))
def test_any_jumble_gives_a_sound_table_or_a_table_error(read, lines):
    try:
        table = read("\n".join(map(",".join, lines)))
    except TableError:
        return
    assert table.rows.shape == (len(set(table.classes)), len(set(table.attributes)))
    assert table.rows.size
    assert ((table.rows >= 0) & (table.rows <= 1)).all()
