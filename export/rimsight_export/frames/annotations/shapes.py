"""What people draw on a picture, and the pixels that it covers."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import AfterValidator, Field

from rimsight import limits
from rimsight.names import GOOD, class_key
from rimsight_export.frames.labelled import TrueRegion

STROKE = 5  # the width of a line or a point, in pixels

Size = tuple[int, int]  # width and height
Coordinate = Annotated[float, Field(ge=-limits.COORDINATE, le=limits.COORDINATE, allow_inf_nan=False)]
Point = tuple[Coordinate, Coordinate]


@dataclass(frozen=True)
class Shape:
    """Drawing waits until the sizes of all are known to be within the limit."""

    pixels: int  # about those of its box; 0 if only drawing can tell
    draw: Callable[[], TrueRegion]


@dataclass(frozen=True)
class Annotation:
    """What one file says of one picture."""

    file: Path
    labels: Sequence[str]  # the class key of each region
    shapes: Callable[[Size], Iterable[Shape]]  # takes the picture's size
    stated_size: tuple[int | None, int | None] = (None, None)


def defect_key(label: str) -> str:
    key = class_key(label)
    if not key:
        raise ValueError(f"the label {label!r} has no letter or digit")
    if key == GOOD:
        raise ValueError(f"a region is labelled {label!r}, but only defects are marked")
    return key


Label = Annotated[str, AfterValidator(defect_key)]


def require_region_count(count: int) -> None:
    if count > limits.REGIONS_PER_PICTURE:
        raise ValueError(f"it marks more than {limits.REGIONS_PER_PICTURE:,} regions on one picture")


def require_pixels(numbers: Sequence[float]) -> None:
    """Converters from YOLO sometimes forget to scale."""
    if max(numbers) <= 1 and any(number % 1 for number in numbers):
        raise ValueError("it gives fractions of the picture's size, where this format has pixels")


def box(label: str, corners: Sequence[Point], size: Size) -> Shape:
    """Corners lie between pixels: (0, 0) to (1, 1) is the first pixel."""
    low = np.rint(np.min(corners, axis=0))
    # A sliver along the far edge would otherwise be rounded out of the picture.
    low = np.where(np.min(corners, axis=0) < size, np.minimum(low, np.subtract(size, 1)), low)
    left, top, width, height = _window(low, np.maximum(np.rint(np.max(corners, axis=0)), low + 1), size)
    return Shape(
        width * height, lambda: bitmap(label, np.ones((height, width), bool), (left, top), size, exact=False)
    )


def polygons(label: str, outlines: Sequence[Sequence[Point]], size: Size) -> Shape:
    if any(len(outline) < 3 for outline in outlines):
        raise ValueError(f"a polygon of {label!r} has fewer than 3 points")
    return _painted(label, outlines, 0, size, lambda pen, points: pen.polygon(points, fill=1, outline=1))


def line(label: str, points: Sequence[Point], size: Size) -> Shape:
    def stroke(pen: ImageDraw.ImageDraw, path: list[Point]) -> None:
        pen.line(path, fill=1, width=STROKE)
        for joint in path:
            pen.circle(joint, STROKE // 2, fill=1)

    return _painted(label, [points], STROKE, size, stroke)


def circle(label: str, centre: Point, radius: float, size: Size) -> Shape:
    return _painted(label, [[centre]], radius, size, lambda pen, at: pen.circle(at[0], radius, fill=1))


def bitmap(
    label: str, mask: NDArray[np.bool_], origin: tuple[int, int], size: Size, exact: bool = True
) -> TrueRegion:
    """The set pixels of a mask whose first pixel lies at `origin`, cut to the picture."""
    left, top, width, height = _window(origin, np.add(origin, mask.shape[::-1]), size)
    inside = mask[max(top - origin[1], 0) :, max(left - origin[0], 0) :][:height, :width]
    if not inside.any():
        raise ValueError(f"a region of {label!r} covers no pixel of the {size[0]} x {size[1]} picture")
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    return TrueRegion(
        label, (left + x, top + y, width, height), inside[y:, x:][:height, :width].copy(), exact
    )


def pairs(numbers: Sequence[float]) -> list[Point]:
    if len(numbers) % 2:
        raise ValueError("a polygon has an x with no y")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _painted(
    label: str,
    paths: Sequence[Sequence[Point]],
    reach: float,
    size: Size,
    paint: Callable[[ImageDraw.ImageDraw, list[Point]], None],
) -> Shape:
    """The canvas spans the shape alone, so that a speck on a large frame costs little."""
    whole = [np.rint(path) for path in paths]
    every, margin = np.concatenate(whole), math.ceil(reach) + 1
    left, top, width, height = _window(every.min(axis=0) - margin, every.max(axis=0) + margin, size)

    def draw() -> TrueRegion:
        canvas = Image.new("L", (width, height))
        for path in whole:
            paint(ImageDraw.Draw(canvas), [(x - left, y - top) for x, y in path.tolist()])
        return bitmap(label, np.asarray(canvas) > 0, (left, top), size)

    return Shape(width * height, draw)


def _window(low: Iterable[float], high: Iterable[float], size: Size) -> tuple[int, int, int, int]:
    (left, top), (right, bottom) = np.clip([list(low), list(high)], 0, size).astype(int).tolist()
    return left, top, right - left, bottom - top
