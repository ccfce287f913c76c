"""Reading a mask picture, for a camera's settings and for marked defects alike."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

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
    if image.mode.startswith("I") or (image.mode == "L" and not image.has_transparency_data):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA"))
    brightness, alpha = np.asarray(rgba[..., :3].max(axis=2)), rgba[..., 3]
    if not any_paint:
        return np.asarray(np.minimum(brightness, alpha))
    # Clear pixels may be of any colour.
    return brightness if alpha.all() else alpha
