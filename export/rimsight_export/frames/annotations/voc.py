"""Pascal VOC: an XML file of boxes for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel

from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_bytes
from rimsight_export.frames.annotations.shapes import Annotation, Coordinate, Label, Size
from rimsight_export.frames.labelled import TrueRegion


class _Size(BaseModel):
    width: int = 0
    height: int = 0


class _Object(BaseModel):
    name: Label
    xmin: Coordinate
    ymin: Coordinate
    xmax: Coordinate
    ymax: Coordinate

    def draw(self, size: Size) -> TrueRegion:
        # VOC counts pixels from 1, and includes both ends.
        (left, right), (top, bottom) = sorted((self.xmin, self.xmax)), sorted((self.ymin, self.ymax))
        return shapes.box(self.name, [(max(left - 1, 0), max(top - 1, 0)), (right, bottom)], size)


def read_voc(file: Path) -> Annotation | None:
    """None for XML of another kind."""
    root = ElementTree.fromstring(read_bytes(file))
    if _tag(root) != "annotation":
        return None
    objects = [
        _Object.model_validate(_texts(element) | _texts(element.find("{*}bndbox")))
        for element in root.iter()
        if _tag(element) == "object"
    ]
    stated = _Size.model_validate(_texts(root.find("{*}size")))
    return Annotation(
        file,
        [item.name for item in objects],
        lambda size: (item.draw(size) for item in objects),
        (stated.width, stated.height),
    )


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _texts(parent: ElementTree.Element | None) -> dict[str, str]:
    children = () if parent is None else parent
    return {_tag(child): text for child in children if (text := (child.text or "").strip())}
