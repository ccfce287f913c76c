import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from rimsight_export.demo.descriptions import DESCRIPTIONS


@contextmanager
def demo(scratch, *arguments):
    """The demo in a process group of its own, with its temporary files in `scratch`."""
    with subprocess.Popen(
        [sys.executable, "-m", "rimsight", "demo", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(scratch)},
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_the_demo_judges_good_hubs_and_all_nine_types_then_stops_and_cleans_up(tmp_path):
    with demo(tmp_path, "--seconds", "15", "--steps", "150") as process:
        assert "TRUTH" in process.stdout.readline(), process.stderr.read()
        children = psutil.Process(process.pid).children(recursive=True)
        assert any("run" in child.cmdline() for child in children)
        assert process.wait(timeout=60) == 0
        assert not psutil.wait_procs(children, timeout=2)[1]
        output, progress = process.stdout.read(), process.stderr.read()

    rows = [line.split() for line in output.partition("\n\n")[0].splitlines()]
    assert [int(row[0]) for row in rows] == list(range(1, len(rows) + 1))
    assert {row[1] for row in rows[:30]} == {"good", *DESCRIPTIONS}
    assert {row[2] for row in rows} == {"pass", "fail"}
    assert max(float(row[3]) for row in rows if row[2] == "pass") <= 1
    assert min(float(row[3]) for row in rows if row[2] == "fail") >= 1
    (passed, good), (caught, faulty), (seen_named, seen), (described_named, described) = (
        map(int, share) for share in re.findall(r"(\d+) of (\d+)", output.partition("\n\n")[2])
    )
    assert good + faulty == len(rows)
    assert seen + described == caught
    assert seen_named + described_named == sum(row[1] == row[4] and row[2] == "fail" for row in rows)
    assert passed >= 0.85 * good
    assert caught >= 0.75 * faulty
    assert seen_named >= 0.6 * seen
    assert "synthetic" in output
    assert "Traceback" not in progress
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_before_the_results_leaves_nothing_behind(tmp_path, stop):
    with demo(tmp_path) as process:
        assert "Rendering" in process.stderr.readline()
        assert list(tmp_path.glob("rimsight*"))
        process.send_signal(stop)
        assert process.wait(timeout=30) == 0
        assert "Stopped" in process.stderr.read()
    assert not list(tmp_path.iterdir())
