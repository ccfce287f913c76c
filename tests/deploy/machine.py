"""A Debian system of the tests' own, booted in namespaces, with no network."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from tests.support.waiting import wait_until
from tests.updates.toy import png

PACKAGES = "systemd,systemd-sysv,dbus,udev,python3,python3-venv,sudo,procps,mosquitto,mosquitto-clients"
_ENVIRONMENT = ("PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8")


class Machine:
    def __init__(self, root: Path):
        self.root = root

    def __truediv__(self, path):
        return self.root / path.lstrip("/")

    @contextmanager
    def booted(self):
        with subprocess.Popen([Path(__file__).with_name("boot.sh"), self.root]) as boot:
            try:
                self._wait_for_systemd()
                yield self
            finally:
                self.attempt("systemctl poweroff")
                boot.wait(120)

    def _wait_for_systemd(self):
        pid = self.root.with_suffix(".pid")
        self._pid = wait_until(lambda: pid.exists() and pid.read_text().strip())
        # Until then, a command would still see the outer root.
        wait_until(lambda: Path(f"/proc/{self._pid}/comm").read_text() == "systemd\n")
        wait_until(lambda: self.attempt("systemctl is-system-running").stdout in ("running\n", "degraded\n"))

    def attempt(self, script):
        command = [
            "nsenter",
            "--all",
            "--target",
            self._pid,
            "env",
            "-i",
            *_ENVIRONMENT,
            "bash",
            "-ec",
            script,
        ]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def run(self, script):
        finished = self.attempt(script)
        assert finished.returncode == 0, finished.stdout + finished.stderr + self.log()
        return finished.stdout.strip()

    def log(self):
        return self.attempt("journalctl --unit 'rimsight@*' --lines 200 --output cat").stdout

    def show(self, station, name):
        return self.run(f"systemctl show rimsight@{station} --value --property {name}")

    def drop_in(self, station, *lines):
        folder = f"/run/systemd/system/rimsight@{station}.service.d"
        (self / "/srv/drop-in.conf").write_text("\n".join(["[Service]", *lines]))
        self.run(f"mkdir -p {folder}; cp /srv/drop-in.conf {folder}; systemctl daemon-reload")

    def wait_for_restart(self, station, process):
        def is_back():
            has_new_process = self.show(station, "MainPID") not in ("0", process)
            return has_new_process and self.show(station, "ActiveState") == "active"

        wait_until(is_back, 300, explain=self.log)

    def inspect(self, station, folder=None):
        """The Result of a new picture, as the broker delivers it."""
        (self / "/srv/part.png").write_bytes(png("rust"))
        listen = "mosquitto_sub -u viewer -P viewer -c -i test -q 1 -t 'rimsight/+/result'"
        self.run(f"{listen} -E")
        name, folder = f"{uuid4()}.png", folder or f"/var/lib/rimsight/{station}/incoming"
        self.run(f"install -m 644 /srv/part.png {folder}/{name}")
        while not (result := json.loads(self.run(f"{listen} -C 1 -W 120")))["source"].endswith(name):
            pass
        return result

    def changed_bundle(self, name, script):
        """A copy of the wheel folder, changed by a script, with sums that match again."""
        shutil.rmtree(self / f"/srv/{name}", ignore_errors=True)
        self.run(f"""cp -a /srv/bundle /srv/{name}; cd /srv/{name}; {script}
            find . -type f ! -name SHA256SUMS | sort | xargs sha256sum > SHA256SUMS""")
        return f"/srv/{name}/install.sh"
