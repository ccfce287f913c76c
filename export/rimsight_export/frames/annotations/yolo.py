"""YOLO: a text file for each picture, with class numbers and fractions of the picture's size."""

import io
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from rimsight import limits
from rimsight.inspection.picture_files import Listings
from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import blaming, read_bytes, read_text
from rimsight_export.frames.annotations.shapes import Annotation, Shape, Size

NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "data.yml", "dataset.yaml")
_OVERSHOOT = 0.5  # shapes may hang over the edge, but larger numbers are pixels


class _Config(BaseModel):
    names: dict[int, str] | list[str]


class YoloReader:
    def __init__(self, data: Path, listings: Listings) -> None:
        self._data = data
        self._listings = listings
        self._names: dict[Path, dict[int, str]] = {}

    def __call__(self, file: Path) -> Annotation | None:
        """None for text of another kind, unless a list of class names says that this is a YOLO set."""
        names = self._names_for(file)
        if names is None and read_bytes(file).translate(None, b"0123456789.e- \t\r\n\xef\xbb\xbf"):
            return None
        rows = []
        for number, line in enumerate(io.StringIO(read_text(file, limits.ANNOTATION_BYTES)), 1):
            if line := line.strip():
                rows.append(_row(line, number, names))
                shapes.require_region_count(len(rows))
        return Annotation(
            file, [label for label, _ in rows], lambda size: (_shape(*row, size) for row in rows)
        )

    def _names_for(self, file: Path) -> dict[int, str] | None:
        for folder in self._folders_above(file):
            if found := next(filter(None, map(self._listings[folder].get, NAME_FILES)), None):
                if found not in self._names:
                    with blaming(found):
                        self._names[found] = _read_names(found)
                return self._names[found]
        return None

    def _folders_above(self, file: Path) -> Iterable[Path]:
        """DATA is often one split of a set, whose names lie beside labels/ or a folder higher."""
        tops = [folder.parent.parent for folder in file.parents if folder.name.lower() == "labels"][:1]
        return (f for f in file.parents if any(f.is_relative_to(top) for top in (self._data, *tops)))


def _read_names(file: Path) -> dict[int, str]:
    names = _yaml_names(file) if file.suffix.lower() in (".yaml", ".yml") else _listed_names(file)
    numbered = names if isinstance(names, dict) else dict(enumerate(names))
    return {number: name for number, name in numbered.items() if name}


def _listed_names(file: Path) -> list[str]:
    names = [line.strip() for line in read_text(file, limits.CLASS_LIST_BYTES).rstrip().splitlines()]
    if "" in names:
        raise ValueError(f"line {names.index('') + 1} is blank, so the later names' numbers are in doubt")
    return names


def _yaml_names(file: Path) -> dict[int, str] | list[str]:
    try:
        import yaml
    except ImportError:
        raise ValueError("YAML needs the 'export' extra; a classes.txt beside it does not") from None
    try:
        # BaseLoader builds only strings, so a class called `no` or `010` keeps its name.
        content = yaml.load(read_bytes(file, limits.CLASS_LIST_BYTES), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    return _Config.model_validate(content if isinstance(content, dict) else {}).names


def _row(line: str, number: int, names: dict[int, str] | None) -> tuple[str, list[float]]:
    try:
        index, *values = map(float, line.split())
    except ValueError:
        raise ValueError(f"line {number} is not numbers with spaces between them: {line[:60]!r}") from None
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"line {number} is neither `class x y width height` nor `class x1 y1 x2 y2 x3 y3`")
    if not all(-_OVERSHOOT <= value <= 1 + _OVERSHOOT for value in values):
        raise ValueError(f"line {number} must give fractions of the picture's size, from 0 to 1")
    if names is None:
        raise ValueError("no classes.txt or data.yaml gives names to its class numbers")
    if index not in names:
        raise ValueError(f"line {number} has class {index:g}, which has no name in classes.txt or data.yaml")
    return shapes.defect_key(names[int(index)]), values


def _shape(label: str, values: list[float], size: Size) -> Shape:
    points = [(x * size[0], y * size[1]) for x, y in shapes.pairs(values)]
    if len(points) > 2:
        return shapes.polygons(label, [points], size)
    (x, y), (width, height) = points
    return shapes.box(label, [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)], size)
