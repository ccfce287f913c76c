"""Regions that were drawn on the page: state_dir/regions/drawings.json, and the masks made from it."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, ValidationError, model_validator

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.inspection.settings import InspectionSettings, ViewSettings
from rimsight.updates import disk
from rimsight.updates.statements import Record

_FILE = "drawings.json"
_LONGEST_SIDE = 1_000_000  # of a PNG that libpng writes
_Pixel = Annotated[int, Field(ge=0, le=limits.COORDINATE)]
_Polygon = Annotated[tuple[tuple[_Pixel, _Pixel], ...], Field(min_length=3, max_length=limits.DRAWN_CORNERS)]
_Polygons = Annotated[tuple[_Polygon, ...], Field(max_length=limits.DRAWN_SHAPES)]


class Drawing(Record):
    recipe: str | None
    camera: str
    width: int = Field(ge=limits.PICTURE_MIN_SIDE, le=_LONGEST_SIDE)
    height: int = Field(ge=limits.PICTURE_MIN_SIDE, le=_LONGEST_SIDE)
    roi: _Polygons = ()
    ignore: _Polygons = ()

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.width * self.height > limits.PICTURE_PIXELS:
            raise ValueError("the frame is too large")
        return self

    def masks(self) -> dict[str, tuple[str, _Polygons]]:
        """For each setting that it replaces, a file's name and its shapes."""
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]
        kinds = {"roi": self.roi, "ignore": self.ignore}
        return {kind: (f"{digest}-{kind}.png", shapes) for kind, shapes in kinds.items() if shapes}


class _Stored(Record):
    format: Literal[1] = 1
    drawings: tuple[Drawing, ...]


@dataclass(frozen=True)
class Drawings:
    folder: Path
    by_view: dict[tuple[str | None, str], Drawing]

    @property
    def file(self) -> Path:
        return self.folder / _FILE

    @classmethod
    def read(cls, state_dir: Path) -> "Drawings":
        folder = state_dir / "regions"
        try:
            stored = _Stored.model_validate_json((folder / _FILE).read_bytes()).drawings
        except FileNotFoundError:
            stored = ()
        except ValidationError:
            raise ConfigError(
                f"{folder / _FILE} is damaged, or from a newer Rimsight. Restore it, or remove it."
            ) from None
        return cls(folder, {(drawing.recipe, drawing.camera): drawing for drawing in stored})

    def settings(self, recipe: str | None, camera: str) -> ViewSettings:
        drawing = self.by_view.get((recipe, camera))
        masks = {kind: self.folder / name for kind, (name, _) in drawing.masks().items()} if drawing else {}
        return ViewSettings.model_construct(inspection=InspectionSettings().model_copy(update=masks))

    @contextmanager
    def changed_by(self, drawing: Drawing) -> Iterator["Drawings"]:
        """Gives the new drawings to try, and saves them unless that raises.

        Earlier masks stay: a part in hand may still need them, and they show what was inspected then.
        """
        by_view = {**self.by_view, (drawing.recipe, drawing.camera): drawing}
        changed = Drawings(self.folder, {view: each for view, each in by_view.items() if each.masks()})
        disk.make_folder(self.folder)
        with ExitStack() as undo:
            for name, shapes in drawing.masks().values():
                if not (path := self.folder / name).exists():
                    undo.callback(path.unlink, missing_ok=True)
                disk.write_whole(path, _mask(drawing, shapes))
            yield changed
            undo.pop_all()
        stored = _Stored(drawings=tuple(changed.by_view.values()))
        disk.write_whole(self.file, stored.model_dump_json().encode())


def _mask(drawing: Drawing, shapes: _Polygons) -> bytes:
    mask = np.zeros((drawing.height, drawing.width), np.uint8)
    for shape in shapes:  # one by one, or their overlaps would cancel out
        cv2.fillPoly(mask, [np.array(shape, np.int32)], 255)
    return cv2.imencode(".png", mask)[1].tobytes()
