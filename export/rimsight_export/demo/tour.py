"""The demo from start to end: render, train, inspect, and show what arrives over MQTT."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from types import FrameType

from rimsight.inspection.result import Result
from rimsight.station.config import MqttConfig
from rimsight.station.subscriber import subscribe
from rimsight_export.demo.broker import embedded_broker
from rimsight_export.demo.camera import camera_frames
from rimsight_export.demo.dataset import write_hub_dataset
from rimsight_export.demo.descriptions import DESCRIBED, SEEN
from rimsight_export.demo.scoreboard import HEADER, Scoreboard
from rimsight_export.demo.station_process import StationProcess, running_station

_GOOD_HUBS, _HUBS_PER_TYPE = 120, 16
_TRAINING_SEED, _LINE_SEED = 0, 1
_PAUSE_SECONDS = 0.15
# Long enough for a slow machine to compile the station's kernels.
_PATIENCE_SECONDS = 120
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_demo(seconds: int | None, weights: Path | None, steps: int) -> None:
    # Only training is cut short by an exception. Elsewhere one could land in the middle of cleaning up.
    stop = Event()
    with _on_stop_signals(lambda *_: stop.set()), TemporaryDirectory(prefix="rimsight-demo-") as folder:
        try:
            with _on_stop_signals(signal.default_int_handler):
                model = _train(Path(folder), weights, steps)
        except KeyboardInterrupt:
            _say("Stopped before the model was trained.")
            return
        with embedded_broker() as url:
            mqtt = MqttConfig(url=url, protocol="3.1.1")
            _say(f"Starting a station that publishes to {url}. Ctrl-C stops the demo.")
            with running_station(model, mqtt) as station:
                _show_results(station, mqtt, seconds or math.inf, stop)


def _train(folder: Path, weights: Path | None, steps: int) -> Path:
    _say(f"Rendering {_GOOD_HUBS} good synthetic hubs, and {_HUBS_PER_TYPE} each of {', '.join(SEEN)}.")
    write_hub_dataset(folder, _GOOD_HUBS, _HUBS_PER_TYPE, _TRAINING_SEED)
    _say(f"Training. The model gets no picture of {', '.join(DESCRIBED)}: only their attributes.")
    # Otherwise torch leaves a folder of its own among the temporary files.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder / "torch"))
    # torch takes seconds to import, so say what is going on first.
    from rimsight_export.training import train_model
    from rimsight_export.training_options import TrainOptions

    model = folder / "hub.rsm"
    options = TrainOptions(
        data=folder / "train",
        out=model,
        attributes=folder / "attributes.csv",
        masks=folder / "ground_truth",
        weights=weights,
        steps=steps,
    )
    train_model(options)
    return model


def _show_results(station: StationProcess, mqtt: MqttConfig, seconds: float, stop: Event) -> None:
    """Each result brings on the next part, so none piles up while the station starts."""
    parts, board = camera_frames(_LINE_SEED), Scoreboard()
    truths: dict[str, str] = {}
    end, last_heard = math.inf, time.monotonic()

    def finished() -> bool:
        if stop.is_set() or time.monotonic() > end:
            return True
        # Ctrl-C reaches the station too, and may do so first.
        if station.process.poll() is not None and not stop.is_set():
            raise station.failure(f"stopped with status {station.process.returncode}")
        if time.monotonic() > last_heard + _PATIENCE_SECONDS:
            raise station.failure(f"sent no result for {_PATIENCE_SECONDS} seconds")
        return False

    for event in subscribe(mqtt, until=finished):
        if not isinstance(event, Result):
            _say(str(event))
        elif truth := truths.pop(Path(event.source or "").name, None):
            if event.seq == 1:
                print(HEADER)
            print(board.record(truth, event), flush=True)
            last_heard = time.monotonic()
            end = min(end, last_heard + seconds)
            time.sleep(_PAUSE_SECONDS)
        if not truths:
            name, label, picture = next(parts)
            truths[name] = label
            station.drop(name, picture)
    print(f"\n{board.tally()}")


@contextmanager
def _on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, restored in previous.items():
            signal.signal(number, restored)


def _say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
