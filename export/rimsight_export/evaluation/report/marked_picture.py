"""A frame with its true and found regions drawn on it."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rimsight.errors import PictureError
from rimsight.inspection.decoding import load_picture
from rimsight.inspection.result import Defect
from rimsight.vision.arrays import Floats
from rimsight.vision.levels import Levels
from rimsight.vision.regions import Box
from rimsight_export.evaluation.acceptance.parts import Part
from rimsight_export.evaluation.report.thumbnails import jpeg_uri
from rimsight_export.frames.labelled import TrueRegion

# Blue and orange stay apart for colour-blind readers.
TRUE_COLOUR, FOUND_COLOUR = "#00b7ff", "#ff7a00"
_LONGEST_SIDE = 640
_BOX_MARGIN = 6  # so that a speck can be found in the picture, and is not painted over


def marked_picture(part: Part, levels: Levels) -> str | None:
    """A data URI, or None if the picture cannot be read."""
    try:
        picture = load_picture(part.frame.path, levels, _LONGEST_SIDE)
    except PictureError:
        return None
    scale = _LONGEST_SIDE / max(picture.width, picture.height)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    image = Image.fromarray(picture.pixels).resize(size).convert("RGB")
    pen = ImageDraw.Draw(image)
    for region in part.frame.regions:
        _mark(pen, region.box, _true_outlines(region), scale, TRUE_COLOUR)
    for defect in part.result.defects:
        _mark(pen, defect.box, _found_outlines(defect), scale, FOUND_COLOUR)
    return jpeg_uri(image)


def _true_outlines(region: TrueRegion) -> list[Floats]:
    if not region.exact:
        return []
    mask = region.mask.astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=region.box[:2])
    return [np.asarray(contour[:, 0], np.float32) for contour in contours]


def _found_outlines(defect: Defect) -> list[Floats]:
    return [np.array(defect.outline, np.float32)] if defect.outline else []


def _mark(pen: ImageDraw.ImageDraw, box: Box, outlines: list[Floats], scale: float, colour: str) -> None:
    left, top, width, height = (value * scale for value in box)
    corners = left - _BOX_MARGIN, top - _BOX_MARGIN, left + width + _BOX_MARGIN, top + height + _BOX_MARGIN
    pen.rectangle(corners, outline=colour, width=3)
    for outline in outlines:
        points = [(x, y) for x, y in ((outline + 0.5) * scale).tolist()]
        pen.line([*points, points[0]], fill=colour, width=2)
