"""Pascal VOC: an XML file of boxes for each picture."""

import io
from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel

from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_bytes
from rimsight_export.frames.annotations.shapes import Annotation, Coordinate, Label, Shape, Size


class _Size(BaseModel):
    width: int = 0
    height: int = 0


class _Object(BaseModel):
    name: Label
    xmin: Coordinate
    ymin: Coordinate
    xmax: Coordinate
    ymax: Coordinate

    def shape(self, size: Size) -> Shape:
        shapes.require_pixels((self.xmin, self.ymin, self.xmax, self.ymax))
        # VOC counts pixels from 1, and includes both ends.
        (left, right), (top, bottom) = sorted((self.xmin, self.xmax)), sorted((self.ymin, self.ymax))
        return shapes.box(self.name, [(max(left - 1, 0), max(top - 1, 0)), (right, bottom)], size)


def read_voc(file: Path) -> Annotation | None:
    """None for XML of another kind."""
    events = ElementTree.iterparse(io.BytesIO(read_bytes(file)), ("start", "end"))
    _, root = next(events)
    if _tag(root) != "annotation":
        return None
    objects = []
    for event, element in events:
        if event == "end" and _tag(element) == "object":
            objects.append(_Object.model_validate(_texts(element) | _texts(element.find("{*}bndbox"))))
            shapes.require_region_count(len(objects))
    stated = _Size.model_validate(_texts(root.find("{*}size")))
    return Annotation(
        file,
        [item.name for item in objects],
        lambda size: (item.shape(size) for item in objects),
        (stated.width, stated.height),
    )


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _texts(parent: ElementTree.Element | None) -> dict[str, str]:
    children = () if parent is None else parent
    return {_tag(child): text for child in children if (text := (child.text or "").strip())}
