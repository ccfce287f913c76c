"""The demo from start to end: get a model, start a station, and show what arrives over MQTT."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from types import FrameType

from rimsight.inspection.result import Result
from rimsight.progress import say
from rimsight.station.config import MqttConfig
from rimsight.station.subscriber import Gap, Trouble, subscribe
from rimsight_export.demo.broker import embedded_broker
from rimsight_export.demo.camera import camera_frames
from rimsight_export.demo.guide import Guide
from rimsight_export.demo.model import demo_model
from rimsight_export.demo.scoreboard import HEADER, Scoreboard
from rimsight_export.demo.station_process import USER, StationProcess, running_station

_LINE_SEED = 1
_POLL_SECONDS = 0.05
# Long enough for a slow machine to compile the station's kernels.
_PATIENCE_SECONDS = 120
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_demo(seconds: int | None, pause: float, kept: Path | None, weights: Path | None, steps: int) -> None:
    # Only training is cut short by an exception. Elsewhere one could land in the middle of cleaning up.
    stop = Event()
    with _on_stop_signals(lambda *_: stop.set()), TemporaryDirectory(prefix="rimsight-demo-") as folder:
        try:
            with _on_stop_signals(signal.default_int_handler):
                model = demo_model(Path(folder), kept, weights, steps)
        except KeyboardInterrupt:
            say("Stopped before the model was ready.")
            return
        with embedded_broker() as url:
            mqtt = MqttConfig(url=url, protocol="3.1.1")
            say(f"Starting a station that publishes to {url}. Ctrl-C stops the demo.")
            with running_station(model, mqtt) as station:
                if page := _wait_for_page(station, stop):
                    print(f"\nThe page is at {page}\nLog in as {USER} with the password {station.password}\n")
                    print(HEADER, flush=True)
                    _show_results(station, mqtt, Guide(page), seconds or math.inf, pause, stop)


def _wait_for_page(station: StationProcess, stop: Event) -> str | None:
    started = time.monotonic()
    while not stop.is_set():
        if page := station.page():
            return page
        _check(station, stop, started, "served no page")
        time.sleep(_POLL_SECONDS)
    return None


def _show_results(
    station: StationProcess, mqtt: MqttConfig, guide: Guide, seconds: float, pause: float, stop: Event
) -> None:
    """Each result brings on the next part, so none piles up while the station starts."""
    parts, board = camera_frames(_LINE_SEED), Scoreboard()
    truths: dict[str, str] = {}
    end, last_heard = math.inf, time.monotonic()

    def finished() -> bool:
        if stop.is_set() or time.monotonic() > end:
            return True
        _check(station, stop, last_heard, "sent no result")
        return False

    for event in subscribe(mqtt, until=finished):
        if isinstance(event, Gap | Trouble):
            say(str(event))
        elif isinstance(event, Result) and (truth := truths.pop(Path(event.source or "").name, None)):
            print(board.record(truth, event), *guide.remarks(truth, event), sep="\n", flush=True)
            last_heard = time.monotonic()
            end = min(end, last_heard + seconds)
            time.sleep(pause)
        if not truths:
            name, label, picture = next(parts)
            truths[name] = label
            station.drop(name, picture)
    print(f"\n{board.tally()}")


def _check(station: StationProcess, stop: Event, waiting_since: float, lack: str) -> None:
    # Ctrl-C reaches the station too, and may do so first.
    if station.process.poll() is not None and not stop.is_set():
        raise station.failure(f"stopped with status {station.process.returncode}")
    if time.monotonic() > waiting_since + _PATIENCE_SECONDS:
        raise station.failure(f"{lack} for {_PATIENCE_SECONDS} seconds")


@contextmanager
def _on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, restored in previous.items():
            signal.signal(number, restored)
