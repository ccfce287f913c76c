import os
import subprocess
import sys


def test_help_gives_each_summary_whole(rimsight):
    listing = " ".join(rimsight("--help").out.partition("Commands:")[2].split())
    assert "Teach new rows or pictures to a copy of a model, or to a station. discover" in listing
    assert "..." not in listing


def test_a_reader_that_has_gone_ends_a_command_quietly_and_not_as_a_failed_check():
    """The command leaves its line in the buffer, where only the last flush finds the pipe closed."""
    script = "import rimsight.cli.main as m\ndef say(): print('a line')\nm._COMMANDS = (say,)\nm.main()"
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        finished = subprocess.run(
            [sys.executable, "-E", "-c", script, "say"], stdout=pipe, stderr=subprocess.PIPE, timeout=60
        )
    assert (finished.returncode, finished.stderr) == (141, b"")
