"""A real station, run as its own process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rimsight.errors import RimsightError
from rimsight.station.config import MqttConfig

_CONFIG = """\
station = "demo"
model = "{model}"
state_dir = "state"
workers = 1

[source]
kind = "folder"
path = "{incoming}"
finished = "delete"

[mqtt]
url = "{url}"
protocol = "{protocol}"
"""
_STOP_SECONDS = 10
_LOG_TAIL_CHARACTERS = 2000


@dataclass(frozen=True)
class StationProcess:
    process: subprocess.Popen[bytes]
    incoming: Path
    log: Path

    def drop(self, name: str, picture: bytes) -> None:
        """The station ignores hidden files, so it never sees half a picture."""
        hidden = self.incoming / f".{name}"
        hidden.write_bytes(picture)
        hidden.rename(self.incoming / name)

    def failure(self, what: str) -> RimsightError:
        log = self.log.read_text(encoding="utf-8", errors="replace")[-_LOG_TAIL_CHARACTERS:].strip()
        return RimsightError(f"The demo's station {what}. Its log:\n{log or '(empty)'}")


@contextmanager
def running_station(model: Path, mqtt: MqttConfig) -> Iterator[StationProcess]:
    """Its files go beside the model."""
    config, incoming, log = (model.with_name(name) for name in ("station.toml", "incoming", "station.log"))
    incoming.mkdir()
    settings = _CONFIG.format(model=model.name, incoming=incoming.name, url=mqtt.url, protocol=mqtt.protocol)
    config.write_text(settings, encoding="utf-8")
    command = [sys.executable, "-m", "rimsight", "run", "--config", str(config)]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield StationProcess(process, incoming, log)
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
