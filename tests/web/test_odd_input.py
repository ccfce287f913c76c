"""Odd addresses, forms and files get a clear answer, and never a fault."""

import csv
import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from markupsafe import escape

from rimsight import limits
from tests.updates.toy import png
from tests.web.served import CHANGES, MARKUP, READS

_ODD = [
    "",
    "-1",
    "0",
    "²",
    "٣",
    "\0",
    "\n",
    "*",
    "%",
    "_",
    "9" * 5000,
    "1:2:3",
    "1:" + "9" * 5000 + ":x",
    MARKUP,
]
_TIMES = [
    "0001-01-01",
    "0001-01-02",
    "9999-12-31",
    "9999-12-31T23:59-23:59",
    "99999w",
    "1969-12-31",
    "2027-02-30",
]
_ASKED = ("label", "part_id", "before", "camera", "defect", "part", "next", "saved")
_FIELDS = ("drawing", "action", "model", "member", "label", "attribute", "lesson", "proposal", "id")


def test_odd_queries(anna):
    queries = ["&".join(f"{name}={quote(odd)}" for name in _ASKED) for odd in _ODD if len(odd) < 99]
    queries += [f"{name}={'9' * 5000}" for name in ("before", "defect")] + ["part_id=%ff%ed%a0%80&&=&%"]
    for path in READS:
        for query in queries:
            assert anna.get(f"{path.replace('{seq}', '1')}?{query}").status < 500, (path, query)


@pytest.mark.parametrize("path", ["/history", "/history.csv"])
def test_odd_times_and_verdicts(anna, path):
    for name in ("since", "until", "verdict"):
        for odd in (*_ODD, *_TIMES):
            assert anna.get(f"{path}?{name}={quote(odd)}").status in (200, 400), (name, odd)
    answer = anna.get(f"{path}?since=soon")
    assert (answer.status, "is not a time" in answer.text) == (400, True)


@pytest.mark.parametrize(
    "path",
    [
        *(f"/parts/{seq}" for seq in (0, -1, 10**9, 2**63, "x")),
        pytest.param("/parts/" + "9" * 5000, id="5000 digits"),
        "/parts/1/original?camera=../../users.json",
        "/static/../users.py",
        "/static/%00",
        pytest.param("/static/" + "x" * 5000, id="long name"),
    ],
)
def test_what_does_not_exist(anna, path):
    assert anna.get(path).status == 404


def test_odd_forms(shared, anna):
    for path in (path for path in CHANGES if path.startswith("/setup") and path != "/setup/drift"):
        for odd in _ODD:
            assert 400 <= anna.post(path, **dict.fromkeys(_FIELDS, odd)).status < 500, (path, odd)
    for path in CHANGES:
        assert anna.ask("POST", path, b"\xff\0=%ff&token").status == 403
        assert anna.ask("POST", path, b"x" * (limits.FORM_BYTES + 1)).status == 413
    assert "Traceback" not in shared.log()


@pytest.mark.parametrize(
    "drawing",
    [
        {"recipe": MARKUP},
        {"recipe": "x" * 100_000},
        {"camera": "none"},
        {"width": 10**9},
        {"width": limits.PICTURE_PIXELS // 32, "height": 32, "roi": [[(0, 0), (9, 0), (9, 9)]]},
        {"roi": [[(0, 0), (1, 1)]]},
        {"roi": [[(0, 0), (9, -1), (9, 9)]]},
        {"roi": [[(100, 100), (200, 100), (200, 200)]]},
        {"ignore": [[(0, 0), (64, 0), (64, 64), (0, 64)]]},
    ],
    ids=lambda drawing: str(drawing)[:40],
)
def test_a_drawing_that_cannot_be_used_leaves_nothing_but_its_entry(shared, anna, drawing):
    before = set(shared.state.glob("regions/*"))
    assert anna.draw(**drawing).status == 400
    assert set(shared.state.glob("regions/*")) == before
    assert len(str(shared.audit()[-2:])) < 5000


def test_a_part_id_stays_text_in_the_csv(anna):
    [row] = csv.DictReader(anna.get(f"/history.csv?part_id={quote(MARKUP)}").text.splitlines())
    assert (row["part_id"], row["source"]) == (f"'{MARKUP}", f"incoming/{MARKUP}~0.png")


def test_every_text_of_a_result_is_escaped(shared, anna):
    def store(text):
        with closing(sqlite3.connect(shared.journal, timeout=60)) as database, database:
            database.execute("UPDATE results SET json = ? WHERE seq = 1", (text,))

    [(original,)] = shared.query("SELECT json FROM results WHERE seq = 1")
    result = json.loads(original) | dict.fromkeys(("station", "recipe", "source", "caption"), MARKUP)
    result["model"]["name"] = MARKUP
    evidence = {"attributes": [MARKUP], "nearest_example": MARKUP, "runner_up": MARKUP}
    result["defects"][0] |= {"label": MARKUP, "evidence": evidence}
    try:
        for more in ({}, {"verdict": "error", "error": MARKUP}):
            store(json.dumps(result | more))
            pages = [anna.get(path).text for path in ("/parts/1", "/history?before=2")]
            assert not any("<img src=x" in page for page in pages)
            assert pages[0].count(escape(MARKUP)) >= 12
            assert pages[1].count(escape(MARKUP)) == 4
    finally:
        store(original)


def test_an_unreadable_journal_is_the_stations_fault_and_gives_no_csv(shared, anna):
    aside = shared.journal.rename(shared.folder / "journal")
    try:
        assert [anna.get(path).status for path in ("/history", "/history.csv", "/parts/1")] == [503] * 3
    finally:
        aside.rename(shared.journal)


def test_a_file_that_is_no_picture_and_has_no_readable_name(shared, anna):
    result = shared.wait_for_picture(
        shared.inspect(png("good").replace(b"IHDR\0", b"IHDR\xff"), "a\udcff\tb")
    )
    assert result["verdict"] == "error"
    for path in READS:
        assert anna.get(path.replace("{seq}", str(result["seq"]))).status < 500, path
