"""Pictures small enough to live inside a page."""

import io
from pathlib import Path

from PIL import Image

from rimsight.errors import PictureError
from rimsight.inspection.decoding import load_picture
from rimsight.vision.levels import Levels
from rimsight_export.evaluation.report.page import data_uri

_LONGEST_SIDE = 320


def thumbnail(path: Path, levels: Levels) -> str | None:
    """A data URI, or None if the file has gone since it was inspected."""
    try:
        image = Image.fromarray(load_picture(path, levels, _LONGEST_SIDE).pixels)
    except PictureError:
        return None
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return jpeg_uri(image)


def jpeg_uri(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return data_uri("image/jpeg", buffer.getvalue())
