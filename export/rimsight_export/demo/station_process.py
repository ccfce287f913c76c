"""A real station, run as its own process."""

import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rimsight.errors import RimsightError
from rimsight.station.config import MqttConfig
from rimsight_export.demo.camera import PART_ID

USER = "demo"

_CONFIG = """\
station = "demo"
model = "{model}"
state_dir = "state"
workers = 1

[source]
kind = "folder"
path = "{incoming}"
finished = "delete"
name_pattern = '{part_id}'

[pictures]
budget_mb = 256

[mqtt]
url = "{url}"
protocol = "{protocol}"
"""
_RIMSIGHT = (sys.executable, "-m", "rimsight")
_PAGE = re.compile(r"The page is at (http\S+/)")
_STOP_SECONDS = 10
_LOG_TAIL_CHARACTERS = 2000


@dataclass(frozen=True)
class StationProcess:
    process: subprocess.Popen[bytes]
    incoming: Path
    log: Path
    password: str = field(repr=False)

    def drop(self, name: str, picture: bytes) -> None:
        """The station ignores hidden files, so it never sees half a picture."""
        hidden = self.incoming / f".{name}"
        hidden.write_bytes(picture)
        hidden.rename(self.incoming / name)

    def page(self) -> str | None:
        """Its address, once the station has chosen a port."""
        found = _PAGE.search(self._logged())
        return found[1] if found else None

    def failure(self, what: str) -> RimsightError:
        log = self._logged()[-_LOG_TAIL_CHARACTERS:].strip()
        return RimsightError(f"The demo's station {what}. Its log:\n{log or '(empty)'}")

    def _logged(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")


@contextmanager
def running_station(model: Path, mqtt: MqttConfig) -> Iterator[StationProcess]:
    """Its files go beside the model."""
    config, incoming, log = (model.with_name(name) for name in ("station.toml", "incoming", "station.log"))
    incoming.mkdir()
    settings = _CONFIG.format(
        model=model.name, incoming=incoming.name, part_id=PART_ID, url=mqtt.url, protocol=mqtt.protocol
    )
    config.write_text(settings, encoding="utf-8")
    password = _add_user(config)
    command = [*_RIMSIGHT, "run", "--config", str(config)]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield StationProcess(process, incoming, log, password)
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _add_user(config: Path) -> str:
    """Gives the password. It travels in a file, since anyone can read a command line."""
    password, file = secrets.token_hex(6), config.with_name("password")
    file.write_text(password, encoding="utf-8")
    command = [*_RIMSIGHT, "user", "add", USER, "--config", str(config), "--password-file", str(file)]
    # In a session of its own, so that Ctrl-C does not make it fail.
    added = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    file.unlink()
    if added.returncode:
        raise RimsightError(
            f"The demo could not make a login: {added.stderr.decode(errors='replace').strip()}"
        )
    return password
