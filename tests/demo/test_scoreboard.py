import re

from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight_export.demo.scoreboard import Scoreboard


def result(verdict, *labels, error=None):
    return Result(
        seq=1,
        verdict=verdict,
        score={"pass": 0.4, "fail": 2.5}.get(verdict),
        error=error,
        defects=[Defect(label=label, basis="seen", confidence=0.9, box=(0, 0, 9, 9)) for label in labels],
        model=ModelIdentity(name="hub", version=1, sha256="0" * 64),
        timing_ms={"total": 7.0},
    )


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
    ]:
        assert board.record(truth, answer).endswith(outcome)
    assert re.findall(r"\d+ of \d+", board.tally()) == ["1 of 2", "3 of 5", "1 of 2", "0 of 1"]
