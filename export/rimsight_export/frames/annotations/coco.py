"""COCO: one JSON file for many pictures."""

from collections import Counter
from itertools import repeat
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_json_with
from rimsight_export.frames.annotations.run_lengths import decode_runs
from rimsight_export.frames.annotations.shapes import Annotation, Coordinate, Shape, Size


class _Entry(BaseModel):
    # Tools disagree on whether an id is a number or a string.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(_Entry):
    id: str
    name: str


class _Runs(_Entry):
    size: tuple[int, int]  # height and width
    counts: list[int] | str


class _Object(_Entry):
    image_id: str
    category_id: str
    bbox: list[Coordinate] | None = None
    segmentation: list[list[Coordinate]] | _Runs | None = None


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Object]


def read_coco(file: Path) -> list[tuple[str, Annotation]]:
    """The `file_name` and annotation of each picture. Empty for JSON of another kind."""
    content = read_json_with(file, "images", "annotations")
    if content is None:
        return []
    parsed = _File.model_validate(content)
    for kind, entries in (("images", parsed.images), ("categories", parsed.categories)):
        if repeated := [key for key, count in Counter(entry.id for entry in entries).items() if count > 1]:
            raise ValueError(f"two {kind} have the id {repeated[0]}")
    names = {category.id: category.name for category in parsed.categories}
    objects: dict[str, list[_Object]] = {image.id: [] for image in parsed.images}
    for item in parsed.annotations:
        if item.image_id not in objects:
            raise ValueError(f"an annotation has the image_id {item.image_id}, which no image has")
        if item.category_id not in names:
            raise ValueError(f"an annotation has the category_id {item.category_id}, which no category has")
        objects[item.image_id].append(item)

    def annotation(image: _Image) -> Annotation:
        own = objects[image.id]
        shapes.require_region_count(len(own))
        labels = [shapes.defect_key(names[item.category_id]) for item in own]
        return Annotation(
            file, labels, lambda size: map(_shape, labels, own, repeat(size)), (image.width, image.height)
        )

    return [(image.file_name, annotation(image)) for image in parsed.images]


def _shape(label: str, item: _Object, size: Size) -> Shape:
    if isinstance(runs := item.segmentation, _Runs):
        if runs.size[::-1] != size:
            raise ValueError(
                f"image {item.image_id} is {size[0]} x {size[1]}, and a mask of it "
                f"is {runs.size[1]} x {runs.size[0]}"
            )
        return Shape(0, lambda: shapes.bitmap(label, *decode_runs(runs.counts, *runs.size), size))
    outlines = [points for numbers in runs or () if len(points := shapes.pairs(numbers)) > 2]
    if outlines:
        shapes.require_pixels([number for outline in outlines for point in outline for number in point])
    if outlines and not _is_upright_box(outlines):
        return shapes.polygons(label, outlines, size)
    if outlines:
        return shapes.box(label, outlines[0], size)
    if not item.bbox or len(item.bbox) != 4:
        raise ValueError(f"an annotation of image {item.image_id} has no polygon, and no bbox of 4 numbers")
    shapes.require_pixels(item.bbox)
    x, y, width, height = item.bbox
    return shapes.box(label, [(x, y), (x + width, y + height)], size)


def _is_upright_box(outlines: list[list[shapes.Point]]) -> bool:
    """Converters copy a box into `segmentation`, which does not make it an outline."""
    corners = np.unique(outlines[0], axis=0)
    return len(outlines) == 1 and len(corners) == 4 and all(len(set(axis)) == 2 for axis in corners.T)
