"""LabelMe: a JSON file for each picture."""

import base64
import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rimsight.inspection.masks import mask_strength
from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_json_with
from rimsight_export.frames.annotations.shapes import Annotation, Label, Point, Shape, Size


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: Label
    points: list[Point] = Field(min_length=1)
    # Early versions drew only polygons, and gave no type.
    shape_type: Literal["polygon", "rectangle", "circle", "line", "linestrip", "point", "mask"] | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Entry]
    width: int | None = Field(default=None, alias="imageWidth")
    height: int | None = Field(default=None, alias="imageHeight")


def read_labelme(file: Path) -> Annotation | None:
    content = read_json_with(file, "shapes")
    if content is None:
        return None
    if isinstance(content["shapes"], list):
        shapes.require_region_count(len(content["shapes"]))
    parsed = _File.model_validate(content)
    return Annotation(
        file,
        [shape.label for shape in parsed.shapes],
        lambda size: (_shape(shape, size) for shape in parsed.shapes),
        (parsed.width, parsed.height),
    )


def _shape(shape: _Entry, size: Size) -> Shape:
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
            png, origin = base64.b64decode(shape.mask), (int(points[0][0]), int(points[0][1]))
            return Shape(0, lambda: shapes.bitmap(label, mask_strength(png) > 0, origin, size))
    raise ValueError(f"a {shape.shape_type} of {label!r} is incomplete")
