import openpyxl
import pytest

from rimsight.errors import TableError
from rimsight.learning.tagging.table import read_tag_table


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    pictures = read_tag_table(tmp_path / "t.csv")
    return {p.path.relative_to(tmp_path).as_posix(): (sorted(p.tags), p.captions) for p in pictures}


@pytest.mark.parametrize(
    "text",
    [
        "image,tags\nx/a.png,oil_stain rim\nb.png,\n",
        'image,tags\nx/a.png,"Oil stain, rim"\nb.png\n',
        "\ufeffLine 3;\r\n\r\nTags;File name\r\nrim, oil-stain;x\\a.png\r\n;b.png\r\n",
        "image,tags\nx/a.png,oil stain\N{IDEOGRAPHIC COMMA}rim\nb.png,\n",
        "picture\tlabel\nx/a.png\trim\nb.png\t\nx/a.png\toil_stain\n",
    ],
)
def test_tables_are_read_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {"x/a.png": (["oil_stain", "rim"], ()), "b.png": ([], ())}


def test_a_picture_may_have_several_captions_or_none(tmp_path):
    found = read(tmp_path, 'image,tags,caption\na,rim,"A rim,  bent."\na,,Bent\nb,rim,\n')
    assert found == {"a": (["rim"], ("A rim, bent.", "Bent")), "b": (["rim"], ())}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,rim\n", "no columns called image and tags"),
        ("image,tags\n", "lists no pictures"),
        ("image,tags\na.png,rim,dent\n", "line 2 has more cells"),
        ("image,tags\n,rim\n", "line 2 names no picture"),
        ("image,tags,labels\na,b,c\n", "could each be its tags column"),
        ('image,tags\na,rim dent\nb,"rim, dent"\n', "line 2: 'rim dent' may be one tag or several"),
        ("image,tags,caption\na,rim," + "word " * 41, "over 40 words"),
        ('image,tags\na,"rim\nb,dent\n', "line 2 has a quote that is not closed"),
        ("image,tags\na,#N/A\n", r"'#N/A' \(line 2, column B\)"),
        ("image,tags\na,1.23E+11\n", "rounded number"),
        ("image,tags\na,rim/dent\nb,rim\n", "'rim/dent' may be one tag or several"),
        ("image,tags,tags 2\na,rim,dent\n", "could each be its tags column"),
        ("image,tag 1,tag 2\na,rim,dent\n", "could each be its tags column"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read(tmp_path, text)


def test_a_quote_that_only_another_separator_leaves_open_does_no_harm(tmp_path):
    found = read(tmp_path, 'image;tags;caption\na;rim;it\N{RIGHT SINGLE QUOTATION MARK}s bent,"a bit\n')
    assert found == {"a": (["rim"], ("it's bent,\"a bit",))}


def test_a_picture_is_found_as_windows_and_macos_would_find_it(tmp_path):
    (tmp_path / "Line1").mkdir()
    for name in ("O\N{COMBINING DIAERESIS}.JPG", "A.png", "a.png"):
        (tmp_path / "Line1" / name).touch()
    found = read(tmp_path, "image,tags\nline1\\ö.jpg,rim\nLine1/A.png,rim\n")
    assert list(found) == ["Line1/O\N{COMBINING DIAERESIS}.JPG", "Line1/A.png"]


def test_merged_tags_count_for_each_row_and_a_second_sheet_is_not_dropped(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "tags"], ["a", "rim"], ["b"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "t.xlsx")
    assert [picture.tags for picture in read_tag_table(tmp_path / "t.xlsx")] == [{"rim"}, {"rim"}]
    book.copy_worksheet(book.active)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TableError, match="each hold a table"):
        read_tag_table(tmp_path / "t.xlsx")
