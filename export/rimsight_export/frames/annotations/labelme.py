"""LabelMe: a JSON file for each picture."""

import base64
import json
import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_bytes
from rimsight_export.frames.annotations.masks import mask_strength
from rimsight_export.frames.annotations.shapes import Annotation, Point, Size
from rimsight_export.frames.labelled import TrueRegion


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    points: list[Point] = Field(min_length=1)
    # Early versions drew only polygons, and gave no type.
    shape_type: Literal["polygon", "rectangle", "circle", "line", "linestrip", "point", "mask"] | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    width: int | None = Field(default=None, alias="imageWidth")
    height: int | None = Field(default=None, alias="imageHeight")


def read_labelme(file: Path) -> Annotation | None:
    """None for JSON of another kind, such as a camera's notes."""
    content = json.loads(read_bytes(file))
    if not isinstance(content, dict) or "shapes" not in content:
        return None
    parsed = _File.model_validate(content)
    stated = (parsed.width, parsed.height) if parsed.width and parsed.height else None
    return Annotation(file, lambda size: (_draw(s, size) for s in parsed.shapes), not parsed.shapes, stated)


def _draw(shape: _Shape, size: Size) -> TrueRegion:
    label, points = shape.label, shape.points
    match shape.shape_type:
        case "polygon" | None:
            return shapes.polygons(label, [points], size)
        case "line" | "linestrip" | "point":
            return shapes.line(label, points, size)
        case "rectangle" if len(points) in (2, 4):
            return shapes.box(label, points, size)
        case "circle" if len(points) == 2:
            return shapes.circle(label, points[0], math.dist(*points), size)
        case "mask" if shape.mask:
            mask = mask_strength(base64.b64decode(shape.mask)) > 0
            return shapes.bitmap(label, mask, (int(points[0][0]), int(points[0][1])), size)
    raise ValueError(f"a {shape.shape_type} of {label!r} is incomplete")
