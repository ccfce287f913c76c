"""Rimsight's long-running commands, as real processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from tests.support.cameras import toml_value
from tests.support.waiting import wait_until


class Command:
    """Output goes to files, which cannot fill up as pipes do."""

    def __init__(self, folder: Path, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.arguments = arguments
        self.process = None
        self.environment = {}

    def launch(self):
        with (self.folder / "stdout").open("w") as out, (self.folder / "stderr").open("w") as log:
            command = [sys.executable, "-m", "rimsight", *map(str, self.arguments)]
            # A suite started in the background ignores Ctrl-C, and its children would inherit that.
            hear_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            self.process = subprocess.Popen(
                command, stdout=out, stderr=log, env=os.environ | self.environment, preexec_fn=hear_interrupts
            )
        return self

    def output(self):
        return (self.folder / "stdout").read_text()

    def log(self):
        return (self.folder / "stderr").read_text()

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log() or self.process.poll() is not None, explain=self.log)
        assert text in self.log(), self.log()
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(30)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Station(Command):
    def __init__(self, folder: Path, model: Path, *options):
        super().__init__(folder, "run", "--config", folder / "station.toml", *options)
        self.model = model
        self.incoming = folder / "incoming"
        self.incoming.mkdir()
        self.journal = folder / "state" / "journal.sqlite"

    def configure(self, name="line1", source=None, **tables):
        """Each keyword is a table of station.toml. A source with no kind is the folder `incoming`."""
        if not isinstance(source, list):
            source = source or {}
            source = source if "kind" in source else {"kind": "folder", "path": "incoming", **source}
        settings = {"station": name, "model": self.model, "state_dir": "state", "source": source}
        settings |= {"web": {"enabled": False}} | tables  # the page takes a quarter of a start
        lines = [f"{key} = {toml_value(value)}" for key, value in settings.items()]
        (self.folder / "station.toml").write_text("\n".join(lines))
        return self

    def start(self, name="line1", source=None, **tables):
        return self.configure(name, source, **tables).restart()

    def restart(self):
        self.kill()
        return self.launch().wait_for_log("is running")

    def feed(self, pictures, prefix=""):
        for picture in pictures:
            (self.incoming / f"{prefix}{picture.name}").write_bytes(picture.read_bytes())

    def query(self, sql):
        with closing(sqlite3.connect(f"{self.journal.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def results(self, count=0):
        """The journal's, once it has at least `count`."""
        wait_until(lambda: self.last_seq() >= count, explain=self.log)
        return [json.loads(row) for (row,) in self.query("SELECT json FROM results ORDER BY seq")]

    def last_seq(self):
        return self.query("SELECT last_seq FROM journal")[0][0]
