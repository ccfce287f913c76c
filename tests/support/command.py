"""The command line, run in this process."""

import sys
from dataclasses import dataclass

import pytest

from rimsight.cli.main import main


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def rimsight(monkeypatch, capfd):
    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["rimsight", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capfd.readouterr())

    return run
