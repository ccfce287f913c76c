"""`rimsight demo`, as a real process."""

import re
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.processes import Command
from tests.support.waiting import wait_until

# Only ends a hang. A demo with no model trains first.
_START_SECONDS = 1800


class Demo(Command):
    """Rows and the tour's remarks are in `output()`, progress in `log()`, temporary files in `scratch`."""

    def __init__(self, folder: Path, *options):
        super().__init__(folder, "demo", *options)
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        self.environment = {"TMPDIR": str(self.scratch)}
        self.url = self.user = self.password = None

    def wait_for(self, pattern: str, seconds=120) -> re.Match:
        """The first match in the output. Fails at once if the demo has ended without one."""

        def explain():
            return self.output()[-3000:] + self.log()

        def settled():
            return self.process.poll() is not None or re.search(pattern, self.output())

        wait_until(settled, seconds, explain)
        found = re.search(pattern, self.output())
        assert found, explain()
        return found

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """Its station too, which would outlive it."""
        if self.process and self.process.poll() is None:
            children = self.children()
            super().kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


@contextmanager
def running_demo(folder: Path, model: Path, *options, pause=0):
    """Gives a Demo with `url`, `user` and `password`. By default the hubs go by at full speed."""
    with Demo(folder, "--model", model, "--pause", pause, *options).launch() as demo:
        greeting = r"The page is at (\S+)\nLog in as (\S+) with the password (\S+)\n"
        demo.url, demo.user, demo.password = demo.wait_for(greeting, _START_SECONDS).groups()
        yield demo
