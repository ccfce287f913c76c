"""From a camera's pixel format to 8-bit grey or RGB."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight import limits
from rimsight.errors import CameraError
from rimsight.vision.arrays import Pixels
from rimsight.vision.levels import BIT_DEPTHS, Levels, to_8_bits

_NAME = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGBA?|BGRA?)(\d+)(?:p|Packed)?", re.IGNORECASE)
# Channels, and the way to RGB. GenICam names a mosaic by its first row. OpenCV's two-letter names
# go by the second row, from its second column, so its four-letter names are used here.
_LAYOUTS = {
    "MONO": (1, None),
    "BAYERRG": (1, cv2.COLOR_BayerRGGB2RGB),
    "BAYERGR": (1, cv2.COLOR_BayerGRBG2RGB),
    "BAYERGB": (1, cv2.COLOR_BayerGBRG2RGB),
    "BAYERBG": (1, cv2.COLOR_BayerBGGR2RGB),
    "RGB": (3, None),
    "BGR": (3, cv2.COLOR_BGR2RGB),
    "RGBA": (4, cv2.COLOR_RGBA2RGB),
    "BGRA": (4, cv2.COLOR_BGRA2RGB),
}


def check_size(width: int, height: int) -> None:
    if width * height > limits.PICTURE_PIXELS:
        raise CameraError(
            f"{width} x {height} is more than {limits.PICTURE_PIXELS:,} pixels. Set a smaller frame size."
        )


def layout_and_depth(pixel_format: str) -> tuple[str, int]:
    if not (match := _NAME.fullmatch(pixel_format)) or int(match[2]) not in BIT_DEPTHS:
        raise CameraError(
            f"The pixel format {pixel_format} is not supported. "
            "Set pixel_format to a Mono, Bayer, RGB or BGR format of 8 to 16 bits."
        )
    return match[1].upper(), int(match[2])


def to_pixels(samples: NDArray[Any], pixel_format: str, width: int, height: int) -> Pixels:
    """`samples` are unpacked, row by row, and a row may end in padding. The result may be a view of them."""
    check_size(width, height)
    layout, depth = layout_and_depth(pixel_format)
    channels, conversion = _LAYOUTS[layout]
    pixels = samples.reshape(height, -1)[:, : width * channels]
    if depth > 8:
        # A stray high bit would make to_8_bits guess another depth, and darken the whole frame.
        pixels = to_8_bits(np.minimum(pixels, (1 << depth) - 1), Levels(bit_depth=depth))
    if channels > 1:
        pixels = pixels.reshape(height, width, channels)
    return np.asarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def from_opencv(frame: NDArray[Any]) -> Pixels:
    return to_pixels(frame, "BGR8" if frame.ndim == 3 else "Mono8", frame.shape[1], frame.shape[0])
