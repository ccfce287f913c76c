"""Reading a mask picture, for a camera's settings and for marked defects alike."""

import io
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from rimsight import limits


def mask_strength(data: bytes, formats: tuple[str, ...] = ("PNG",), any_paint: bool = True) -> NDArray[Any]:
    """[height, width], 0 where nothing is marked. Raises ValueError with the cause.

    With `any_paint`, even black marks a clear layer.
    """
    too_large = f"the mask is larger than {limits.PICTURE_PIXELS // 10**6} megapixels"
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
        if fits := image.width * image.height <= limits.PICTURE_PIXELS:
            image.load()
    except Image.DecompressionBombError as error:
        raise ValueError(too_large) from error
    except Exception as error:  # Pillow's parsers raise many kinds
        raise ValueError(f"the mask is not a {' or '.join(formats)}, or is damaged") from error
    if not fits:
        raise ValueError(too_large)
    if image.mode.startswith("I"):
        return np.asarray(image)
    if image.mode in ("1", "L") and not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    *colours, alpha = (image if image.mode == "RGBA" else image.convert("RGBA")).split()
    brightness = reduce(ImageChops.lighter, colours)
    if not any_paint:
        return np.asarray(ImageChops.darker(brightness, alpha))
    # Clear pixels may be of any colour.
    return np.asarray(brightness if alpha.getextrema()[0] else alpha)
