"""The pictures that `rimsight bench` works on, when they do not come from a camera."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rimsight import limits
from rimsight.errors import PictureError
from rimsight.history.pictures import kept_pictures
from rimsight.history.search import Search, open_history
from rimsight.inspection.decoding import load_samples, read_picture_file
from rimsight.station.config import StationConfig
from rimsight.station.journal_file import FILE_NAME, searchable_journal
from rimsight.station.recipes import camera_names
from rimsight.vision.arrays import Pixels

_RECENT_RESULTS = 20_000


@dataclass(frozen=True)
class BenchPart:
    recipe: str | None
    pictures: dict[str, bytes | Pixels]  # by camera


def given_parts(config: StationConfig, paths: list[Path], recipe: str | None, most: int) -> list[BenchPart]:
    """Each picture stands for every camera's view."""
    views = ((recipe, dict.fromkeys(camera_names(config), path)) for path in paths)
    return _loaded(config, views, most)


def kept_parts(config: StationConfig, recipe: str | None, most: int) -> list[BenchPart]:
    """The newest that were judged, each under its own recipe."""
    if not (config.state_dir / FILE_NAME).exists():
        return []
    cameras, recipes = camera_names(config), [recipe] if recipe else [None, *(r.name for r in config.recipes)]

    def views() -> Iterator[tuple[str | None, dict[str, Path]]]:
        with open_history(searchable_journal(config.state_dir)) as history:
            results = history.newest(Search(verdicts=("pass", "fail", "not_judged")), _RECENT_RESULTS)
        for result in results:
            paths = {kept.camera or cameras[0]: kept.path for kept in kept_pictures(config.state_dir, result)}
            if result.recipe in recipes and paths.keys() == set(cameras):
                yield result.recipe, paths

    return _loaded(config, views(), most)


def _loaded(
    config: StationConfig, views: Iterable[tuple[str | None, dict[str, Path]]], most: int
) -> list[BenchPart]:
    parts: list[BenchPart] = []
    size = 0
    for recipe, paths in views:
        pictures = {camera: _picture(path, bool(config.cameras)) for camera, path in paths.items()}
        parts.append(BenchPart(recipe, pictures))
        size += sum(len(each) if isinstance(each, bytes) else each.nbytes for each in pictures.values())
        if len(parts) == most or size > limits.BENCH_PICTURE_BYTES:
            break
    return parts


def _picture(path: Path, is_frame: bool) -> bytes | Pixels:
    """A camera's frame needs no decoding, so that must not be timed."""
    content = b""
    try:
        content = read_picture_file(path)
        return load_samples(content).values if is_frame else content
    except PictureError:
        return content  # its inspection reports the error
