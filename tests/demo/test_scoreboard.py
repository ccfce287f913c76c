import re

from rimsight_export.demo.scoreboard import Scoreboard
from tests.demo.results import result


def test_a_row_shows_the_strongest_defect():
    row = Scoreboard().record("scratch", result("fail", "scratch", "block"))
    assert row.split() == ["1", "scratch", "fail", "2.50", "scratch", "seen", "0.90", "7.0", "right"]


def test_each_outcome_is_told_and_counted():
    board = Scoreboard()
    for truth, answer, outcome in [
        ("good", result("pass"), "right"),
        ("good", result("fail", "block"), "false reject"),
        ("block", result("fail", "block"), "right"),
        ("block", result("fail", "scratch", "block"), "caught, misnamed"),
        ("block", result("error", error="too dark"), "too dark"),
        ("dust", result("pass"), "missed"),
        ("dust", result("fail"), "caught, misnamed"),
        ("chip", result("fail", "unknown"), "right"),
        ("chip", result("fail", "flake", lessons="1"), "right"),
        ("chip", result("fail", "dust", lessons="1"), "caught, misnamed"),
    ]:
        assert board.record(truth, answer).endswith(outcome)
    assert re.findall(r"\d+ of \d+", board.tally()) == ["1 of 2", "6 of 8", "1 of 2", "0 of 1", "2 of 3"]
