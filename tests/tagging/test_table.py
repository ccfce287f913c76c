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
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read(tmp_path, text)
