import csv
import json
import time
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np
import pytest

from rimsight.history.csv_export import csv_chunks


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_finds_results_as_people_ask_for_them(toy, rimsight, in_tokyo):
    toy.judge("good", "rust", time="2020-03-01T14:59:59.000Z")
    toy.judge("moss", time="2020-03-01T15:00:00.000Z")
    toy.judge("rust", part_id="x\x1b[2J")

    def seqs(*options):
        return [json.loads(line)["seq"] for line in rimsight("history", "--json", *options).out.splitlines()]

    assert seqs("--until", "2020-03-01") == [1, 2]
    assert seqs("--since", "2020-03-02") == seqs("--since", "2020-03-01T15:00z") == [3, 4]
    assert seqs("--since", "2020-03-01 23:59:59", "--until", "8h") == [1, 2, 3]
    assert seqs("--label", " RUST ") == [2, 4]
    assert seqs("--verdict", "Pass", "--verdict", "not judged") == [1]
    assert seqs("--part-id", "p-*", "--last", 2) == [2, 3]
    table = rimsight("history")
    *cells, picture = table.out.splitlines()[3].split()
    assert cells == ["2020-03-02", "00:00:00", "3", "P-3", "fail", "moss"]
    assert Path(picture).is_file()
    assert "\x1b" not in table.out
    assert "JST" in table.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "03/01/2020"], "is not a time"),
        (["--until", "9999-12-31"], "is not a time"),
        (["--since", "1h", "--until", "2h"], "Swap them"),
        (["--verdict", "bad"], "none of pass"),
        (["--label", "?"], "no letter"),
        ([], "no journal"),
    ],
)
def test_refusals(toy, rimsight, options, cause):
    refused = rimsight("history", *options)
    assert (refused.status, cause in refused.err) == (2, True)


def test_csv_keeps_text_as_text(toy, rimsight):
    cells = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "a;-2": "a;'-2",
        "007": "'007",
        "12E3": "'12E3",
        "3-14": "'3-14",
        'Öl, "x"\n=1': 'Öl, "x"\\n=1',
        "A-771": "A-771",
    }
    [result] = toy.judge("rust")
    with toy.journal() as journal:
        journal.record_parts([result.model_copy(update={"part_id": text}) for text in cells], lambda r: r)
    assert "Wrote 9 results" in rimsight("history", "--csv", "out.csv").err
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbftime_local,")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, *rows = csv.DictReader(file)
    assert (first["labels"], float(first["score"])) == ("rust", result.score)
    assert [row["part_id"] for row in rows] == list(cells.values())
    assert len(next(csv_chunks(repeat(result)))) < 100_000


def test_replay_puts_rejects_that_would_pass_first(toy, rimsight):
    toy.configure(model=toy.models / "blind.rsm").judge("rust", "good")
    toy.configure().judge("moss", "rust", "rust")
    toy.judge("good", verdict="fail")
    toy.judge("rust", recipe=None, defects=())
    next(toy.state_dir.rglob("*5.png")).unlink()
    replayed = json.loads(rimsight("history", "--replay", "toy.rsm", "--json").out)
    changes = [(c["seq"], c["before"]["verdict"], c["after"]["verdict"]) for c in replayed["changes"]]
    assert changes == [(6, "fail", "pass"), (1, "pass", "fail"), (7, "fail", "fail")]
    summary = "1 fail to pass, 1 pass to fail, 1 renamed, 3 unchanged. 1 had no picture."
    assert summary in rimsight("history", "--replay", "toy.rsm").out


def test_replay_uses_the_settings_of_the_recipe_and_the_camera(toy, rimsight):
    cv2.imwrite("spot.png", np.pad(np.full((32, 32), 255, np.uint8), 16))
    skip = {"ignore": "spot.png"}
    cameras = [{"kind": "usb", "name": "top", "inspection": skip}, {"kind": "usb", "name": "side"}]
    asked = {"trigger": {"kind": "mqtt"}, "mqtt": {"url": "mqtt://127.0.0.1:1"}}
    recipes = [{"name": "lax", "cameras": {"side": {"inspection": skip}}}, {"name": "gone"}]
    toy.configure(source=cameras, recipes=recipes, **asked)
    judged = [toy.judge("rust", recipe=recipe)[0].verdict for recipe in ("lax", None, "gone")]
    assert judged == ["pass", "fail", "fail"]
    toy.configure(source=cameras, recipes=recipes[:1], **asked)
    replayed = json.loads(rimsight("history", "--replay", "toy.rsm", "--json").out)
    assert (replayed["judged"], replayed["changes"]) == (2, [])
    assert replayed["left_out"] == {"The station no longer has the recipe gone.": 1}
