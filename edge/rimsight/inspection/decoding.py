"""From a file, its bytes or an array to 8-bit pixels. A damaged picture is refused, never patched up."""

import io
import os
import stat
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import BmpImagePlugin, PngImagePlugin, TiffImagePlugin

from rimsight import limits
from rimsight.errors import PictureError
from rimsight.vision.arrays import Pixels, Visible
from rimsight.vision.levels import Levels, certain_depth, to_8_bits

# Pillow also warns of the damage that is refused below.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")

PictureSource = bytes | bytearray | memoryview | str | os.PathLike[str] | NDArray[Any]

# OpenCV decodes these, since Pillow drops the low bits of 16-bit colour; Pillow reads the size beforehand.
_HEADER_READERS: dict[bytes, Any] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    # The frame's own size: `pixels` may have been decoded smaller.
    width: int
    height: int
    visible: Visible | None = None  # of the same size as `pixels`


def load_picture(source: PictureSource, levels: Levels, least_side: int = 0) -> Picture:
    """With `least_side`, a large JPEG is decoded at a fraction of its size, but no smaller than that."""
    return _in_8_bits(*load_samples(source, least_side), levels)


def load_frame(source: PictureSource, levels: Levels) -> Picture:
    """Never guesses a bit depth: the guess would make a black or overexposed frame look healthy."""
    samples, width, height = load_samples(source)
    if samples.dtype == np.uint16 and certain_depth(peak := int(samples.max()), levels) is None:
        cause = f"too much for {levels.bit_depth} bits" if levels.bit_depth else "which fits several depths"
        raise PictureError(
            f"the frame's bit depth is not known: its brightest value is {peak}, {cause}; "
            "give the camera's with --bit-depth or inspection.bit_depth, or train on its frames"
        )
    return _in_8_bits(samples, width, height, levels)


def _in_8_bits(samples: NDArray[Any], width: int, height: int, levels: Levels) -> Picture:
    return Picture(to_8_bits(samples, levels) if samples.dtype == np.uint16 else samples, width, height)


def load_samples(source: PictureSource, least_side: int = 0) -> tuple[NDArray[Any], int, int]:
    """Grey or RGB samples of 8 or 16 bits, and the frame's width and height."""
    if isinstance(source, str | os.PathLike):
        source = read_picture_file(Path(source))
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
        _check_length(len(data))
        if data.startswith(b"\xff\xd8"):
            return _decode_jpeg(data, least_side)
        samples = _decode_lossless(data)
    else:
        samples = _grey_or_rgb(np.asarray(source), cv2.COLOR_RGBA2RGB, None)
    return samples, samples.shape[1], samples.shape[0]


def read_picture_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PictureError("this is not a regular file")
        _check_length(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise PictureError(f"the file cannot be read: {error.strerror}") from error


def _check_length(length: int) -> None:
    if length == 0:
        raise PictureError("the file is empty")
    if length > limits.PICTURE_BYTES:
        raise PictureError(f"the file is too large: the limit is {limits.PICTURE_BYTES // limits.MIB} MiB")


def _check_size(width: int, height: int) -> None:
    if width * height > limits.PICTURE_PIXELS:
        raise PictureError(
            f"the picture is too large: {width} x {height}, "
            f"and the limit is {limits.PICTURE_PIXELS // 10**6} megapixels"
        )
    if min(width, height) < limits.PICTURE_MIN_SIDE:
        raise PictureError(
            f"the picture is too small: {width} x {height}, and a side needs {limits.PICTURE_MIN_SIDE} pixels"
        )


def _decode_jpeg(data: bytes, least_side: int) -> tuple[Pixels, int, int]:
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        _check_size(width, height)
        grey = colours == "Gray"
        # Only halvings have fast transforms in libjpeg-turbo.
        shrink = next((n for n in (8, 4, 2) if 0 < least_side <= min(width, height) // n), 1)
        pixels = simplejpeg.decode_jpeg(
            data, "GRAY" if grey else "RGB", min_width=-(-width // shrink), min_height=-(-height // shrink)
        )
    except (ValueError, KeyError) as error:
        raise PictureError(f"the JPEG is truncated or damaged: {error}") from error
    return (pixels[:, :, 0] if grey else pixels), width, height


def _decode_lossless(data: bytes) -> NDArray[Any]:
    reader = _HEADER_READERS.get(data[:2])
    if reader is None:
        raise PictureError("this is not a JPEG, PNG, BMP or TIFF picture")
    damaged = f"the {reader.format} is truncated or damaged"
    try:
        header = reader(io.BytesIO(data))
    except Exception as error:  # Pillow's parsers raise many kinds
        raise PictureError(damaged) from error
    _check_size(*header.size)
    if getattr(header, "is_animated", False):
        raise PictureError(f"the {reader.format} has several pages: save one picture to a file")
    try:
        samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise PictureError(damaged) from error
    if samples is None:
        raise PictureError(damaged)
    return _grey_or_rgb(samples, cv2.COLOR_BGRA2RGB, cv2.COLOR_BGR2RGB)


def _grey_or_rgb(samples: NDArray[Any], from_four: int, from_three: int | None) -> NDArray[Any]:
    if samples.dtype not in (np.uint8, np.uint16):
        raise PictureError(f"the pixels are {samples.dtype}: use unsigned integers of 8 to 16 bits")
    if samples.ndim not in (2, 3) or (samples.ndim == 3 and not 1 <= samples.shape[2] <= 4):
        raise PictureError(f"the shape is {samples.shape}: use height x width, with up to 4 channels last")
    _check_size(samples.shape[1], samples.shape[0])
    if samples.ndim == 2:
        return samples
    if samples.shape[2] <= 2:
        return samples[:, :, 0]
    conversion = from_four if samples.shape[2] == 4 else from_three
    return samples if conversion is None else cv2.cvtColor(samples, conversion)
