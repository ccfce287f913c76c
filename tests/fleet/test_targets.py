import pytest

from rimsight.errors import ConfigError
from rimsight.fleet.targets import named


def test_a_list_from_notepad_gives_each_name_once(tmp_path):
    (tmp_path / "names").write_bytes("# north\r\nHall 1, line #2 \r\n\r\nb\r\nb".encode("utf-8-sig"))
    assert named(None, tmp_path / "names") == ["Hall 1, line #2", "b"]


@pytest.mark.parametrize("line", ["a;", '"a"', "a\tnorth", "a # north"])
def test_what_surrounds_a_name_is_not_taken_for_part_of_it(tmp_path, line):
    (tmp_path / "names").write_text(line)
    with pytest.raises(ConfigError, match="more than a name"):
        named(None, tmp_path / "names")
