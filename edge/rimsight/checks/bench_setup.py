"""Chooses what `rimsight bench` times: the model, and given pictures, the cameras or kept pictures."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.checks.bench import Timings, measure
from rimsight.checks.bench_parts import BenchPart, given_parts, kept_parts
from rimsight.checks.live_cameras import opened
from rimsight.errors import CameraError, DataError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import ModelIdentity
from rimsight.station.config import StationConfig
from rimsight.station.journal_file import is_running
from rimsight.station.preflight import load_recipes
from rimsight.station.recipes import Recipes, camera_names
from rimsight.station.workers import worker_count


class BenchReport(Timings):
    model: ModelIdentity
    precision: str
    provider: str
    workers: int
    threads: int
    source: str  # "given pictures", "cameras" or "kept pictures"
    notes: list[str]


def without_station(model: Path) -> StationConfig:
    """A folder station's defaults. Its scratch journal is in the current folder."""
    source = {"kind": "folder", "path": Path.cwd()}
    return StationConfig(station="bench", model=model, state_dir=Path.cwd(), source=source)


def run_bench(
    config: StationConfig, model: Path | None, paths: list[Path], wanted_recipe: str | None, count: int
) -> BenchReport:
    """`model` stands in for the station's own."""
    if model:
        other = Inspector.load(model, config.provider, config.threads, config.inspection)
        recipes = Recipes(config, lambda: other, Alarms())
    else:
        recipes = load_recipes(config, Alarms())
    recipe, running = recipes.named(wanted_recipe), is_running(config.state_dir)
    notes = ["The station is running, so each slows the other."] * running
    with ExitStack() as held:
        source, next_part = "given pictures" if paths else "kept pictures", None
        if not paths and config.cameras and not running:
            try:
                source, next_part = "cameras", held.enter_context(_capturing(config, recipe))
            except CameraError as error:
                notes.append(str(error))
        if next_part is None:
            parts = given_parts(config, paths, recipe, count) if paths else kept_parts(config, recipe, count)
            if not parts:
                raise DataError(" ".join([*notes[running:], "No pictures are kept. Give some as arguments."]))
            next_part = cycle(parts).__next__
            notes += ["Capture was not timed, so add it to the total."] * bool(config.cameras)
        timings = measure(config, recipes, next_part, count, is_live=source == "cameras")
    inspector = recipes.inspector(recipe, camera_names(config)[0])
    return BenchReport(
        **dict(timings),
        model=inspector.model,
        precision=inspector.precision,
        provider=inspector.provider,
        workers=worker_count(config),
        threads=config.threads,
        source=source,
        notes=notes,
    )


@contextmanager
def _capturing(config: StationConfig, recipe: str | None) -> Iterator[Callable[[], BenchPart]]:
    if wired := [camera.name for camera in config.cameras if camera.trigger_line]:
        raise CameraError(f"Camera {wired[0]} waits for its trigger line.")
    with ExitStack() as held:
        cameras = [held.enter_context(opened(camera)) for camera in config.cameras]
        pool = held.enter_context(ThreadPoolExecutor(len(cameras)))

        def capture() -> BenchPart:
            deadline = time.monotonic() + config.triggering.deadline_ms / 1000
            grabs = {camera.name: pool.submit(camera.grab, deadline) for camera in cameras}
            wait(grabs.values())
            return BenchPart(recipe, {name: grab.result() for name, grab in grabs.items()})

        yield capture
