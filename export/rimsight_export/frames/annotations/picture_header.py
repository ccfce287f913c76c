"""A picture's size, without decoding it."""

from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from rimsight import limits
from rimsight_export.frames.annotations.shapes import Size


@dataclass(frozen=True)
class Header:
    size: Size
    turned: bool  # EXIF tells viewers to turn or mirror it, which inspection does not do


def read_header(picture: Path) -> Header | None:
    """None if it cannot be read. Decoding says why, later."""
    if not picture.is_file():
        return None
    try:
        with Image.open(picture, formats=("JPEG", "PNG", "BMP", "TIFF")) as image:
            # For a PNG, Pillow would decode the pixels to look for EXIF behind them.
            orientation = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else None
            header = Header(image.size, orientation in range(2, 9))
    except Exception:  # Pillow's parsers raise many kinds
        return None
    return header if header.size[0] * header.size[1] <= limits.PICTURE_PIXELS else None
