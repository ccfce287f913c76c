import re
import signal
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from rimsight import Inspector
from rimsight_export.demo.descriptions import DESCRIBED, DESCRIPTIONS, NEW
from tests.support.demo import Demo, running_demo


def rows_of(demo):
    return [line.split() for line in re.findall(r"^ *\d+  .*", demo.output(), re.MULTILINE)]


def check_the_tally(demo):
    rows = rows_of(demo)
    assert [int(row[0]) for row in rows] == list(range(1, len(rows) + 1))
    assert {row[1] for row in rows[:30]} == {"good", NEW, *DESCRIPTIONS}
    assert {row[2] for row in rows} == {"pass", "fail"}
    assert max(float(row[3]) for row in rows if row[2] == "pass") <= 1
    assert min(float(row[3]) for row in rows if row[2] == "fail") >= 1
    (passed, good), (caught, faulty), (seen_named, seen), (described_named, described), (_, new) = (
        map(int, share) for share in re.findall(r"(\d+) of (\d+)", demo.output())
    )
    assert good + faulty == len(rows)
    assert seen + described + new == caught
    assert seen_named + described_named == sum(row[1] == row[4] and row[2] == "fail" for row in rows)
    assert passed >= 0.85 * good
    assert caught >= 0.75 * faulty
    assert seen_named >= 0.6 * seen
    assert "synthetic" in demo.output()
    assert "Traceback" not in demo.log()


def test_the_tour_on_a_kept_model_tells_what_happened_then_stops_and_cleans_up(tmp_path, frame_model_path):
    with running_demo(tmp_path, frame_model_path) as demo:
        demo.wait_for(r"\n +30  ")
        demo.wait_for("Your turn")
        links = demo.wait_for(r"(?s)description alone: (\S+).*fails as unknown: (\S+)").groups()
        with build_opener(ProxyHandler({})).open(links[0], timeout=60) as page:
            assert page.headers.get_content_type() == "text/html"
        files = [path for path in demo.scratch.rglob("*") if path.suffix in (".log", ".toml")]
        assert "station.log" in [path.name for path in files]
        assert not any(demo.password in path.read_text() for path in files)
        children = demo.children()
        assert any("run" in child.cmdline() for child in children)
        assert demo.stop() == 0
        assert not psutil.wait_procs(children, timeout=30)[1]

    described, unknown = (rows_of(demo)[int(link.removeprefix(f"{demo.url}parts/")) - 1] for link in links)
    assert described[1] == described[4] in DESCRIBED
    assert (unknown[1], unknown[4]) == (NEW, "unknown")
    assert "you taught" not in demo.output()
    assert "Training" not in demo.log()
    check_the_tally(demo)
    assert not list(demo.scratch.iterdir())


@pytest.mark.slow
def test_the_first_run_trains_and_keeps_its_model_and_the_second_uses_it(tmp_path):
    model = tmp_path / "kept" / "hub.rsm"
    with running_demo(tmp_path / "first", model, "--seconds", 30) as first:
        assert first.process.wait(300) == 0
    check_the_tally(first)
    assert "Your turn" in first.output()
    assert not list(first.scratch.iterdir())
    assert list(model.parent.iterdir()) == [model]
    trained = Inspector.load(model).model

    with running_demo(tmp_path / "second", model, "--seconds", 1) as second:
        assert second.process.wait(120) == 0
    assert "Training" not in second.log()
    assert second.password != first.password
    assert Inspector.load(model).model == trained


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_before_the_results_leaves_nothing_behind(tmp_path, stop):
    with Demo(tmp_path, "--model", tmp_path / "kept" / "hub.rsm").launch() as demo:
        demo.wait_for_log("Rendering")
        assert list(demo.scratch.glob("rimsight*"))
        assert demo.stop(stop) == 0
    assert "Stopped" in demo.log()
    assert not [*demo.scratch.iterdir(), *(tmp_path / "kept").iterdir()]


def test_a_file_that_is_no_model_is_refused_and_left_alone(tmp_path):
    notes = tmp_path / "notes.rsm"
    notes.write_text("mine")
    with Demo(tmp_path, "--model", notes).launch() as demo:
        assert demo.process.wait(120) != 0
    assert f"{notes} is damaged, or is not a Rimsight model" in demo.log()
    assert notes.read_text() == "mine"
