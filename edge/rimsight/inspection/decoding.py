"""From a file, its bytes or an array to 8-bit pixels. A damaged picture is refused, never patched up."""

import io
import os
import stat
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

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
    visible: Visible | None = None  # of the same size as `pixels`, which are black where it is False


class Samples(NamedTuple):
    """As a Picture, with grey or RGB values of 8 or 16 bits."""

    values: NDArray[Any]
    width: int
    height: int
    visible: Visible | None = None


def load_picture(
    source: PictureSource, levels: Levels, least_side: int = 0, visible: Visible | None = None
) -> Picture:
    """With `least_side`, a large JPEG is decoded at a fraction of its size, but no smaller than that."""
    return _in_8_bits(load_samples(source, least_side, visible), levels)


def load_frame(source: PictureSource, levels: Levels, visible: Visible | None = None) -> Picture:
    """Never guesses a bit depth: the guess would make a black or overexposed frame look healthy."""
    samples = load_samples(source, visible=visible)
    if samples.values.dtype == np.uint16 and certain_depth(peak := int(samples.values.max()), levels) is None:
        cause = f"too much for {levels.bit_depth} bits" if levels.bit_depth else "which fits several depths"
        raise PictureError(
            f"the frame's bit depth is not known: its brightest value is {peak}, {cause}; "
            "give the camera's with --bit-depth or inspection.bit_depth, or train on its frames"
        )
    return _in_8_bits(samples, levels)


def _in_8_bits(samples: Samples, levels: Levels) -> Picture:
    values = samples.values
    return Picture(to_8_bits(values, levels) if values.dtype == np.uint16 else values, *samples[1:])


def load_samples(source: PictureSource, least_side: int = 0, visible: Visible | None = None) -> Samples:
    """Hidden is whatever `visible` or the picture's own alpha channel hides."""
    if isinstance(source, str | os.PathLike):
        source = read_picture_file(Path(source))
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
        _check_length(len(data))
        # A smaller decoding would blend hidden pixels into visible ones.
        least_side = least_side if visible is None else 0
        samples = _decode_jpeg(data, least_side) if data.startswith(b"\xff\xd8") else _decode_lossless(data)
    else:
        samples = _grey_or_rgb(np.asarray(source), cv2.COLOR_RGBA2RGB, None)
    return _without_hidden(samples, visible)


def _without_hidden(samples: Samples, mask: Visible | None) -> Samples:
    visible = samples.visible
    if mask is not None:
        require_mask_size(mask.shape[::-1], samples.width, samples.height)
        visible = mask if visible is None else mask & visible
    if visible is None or visible.all():
        return samples._replace(visible=None)
    if not visible.any():
        raise PictureError("nothing is visible: the mask or the alpha channel hides the whole picture")
    return samples._replace(values=cv2.copyTo(samples.values, visible.astype(np.uint8)), visible=visible)


def require_mask_size(size: tuple[int, ...], width: int, height: int) -> None:
    if size != (width, height):
        raise PictureError(f"the frame is {width} x {height}, but its mask is {' x '.join(map(str, size))}")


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


def _decode_jpeg(data: bytes, least_side: int) -> Samples:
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
    return Samples(pixels[:, :, 0] if grey else pixels, width, height)


def _decode_lossless(data: bytes) -> Samples:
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
    if samples.shape[2:] == (4,) and _is_padding(header, samples[..., 3]):
        samples = samples[..., :3]
    decoded = _grey_or_rgb(samples, cv2.COLOR_BGRA2RGB, cv2.COLOR_BGR2RGB)
    if decoded.visible is not None or not header.has_transparency_data:
        return decoded
    try:
        return decoded._replace(visible=_opaque(header, samples))
    except Exception as error:
        raise PictureError(damaged) from error


def _is_padding(header: Any, fourth: NDArray[Any]) -> bool:
    """A TIFF says whether its fourth channel is alpha. A 32-bit BMP often does not."""
    return not (fourth.any() if header.format == "BMP" else header.has_transparency_data)


def _opaque(header: Any, samples: NDArray[Any]) -> Visible | None:
    """What OpenCV drops: a grey PNG's transparent level, and the alpha of a grey or palette TIFF."""
    if header.format == "BMP":
        return None
    if samples.dtype == np.uint16:  # which Pillow would clip
        return np.asarray(samples != header.info["transparency"])
    return np.asarray(header.convert("RGBA").getchannel("A")) > 127


def _grey_or_rgb(samples: NDArray[Any], from_four: int, from_three: int | None) -> Samples:
    if samples.dtype not in (np.uint8, np.uint16):
        raise PictureError(f"the pixels are {samples.dtype}: use unsigned integers of 8 to 16 bits")
    if samples.ndim not in (2, 3) or (samples.ndim == 3 and not 1 <= samples.shape[2] <= 4):
        raise PictureError(f"the shape is {samples.shape}: use height x width, with up to 4 channels last")
    height, width, channels = np.atleast_3d(samples).shape
    _check_size(width, height)
    visible = samples[..., -1] > np.iinfo(samples.dtype).max // 2 if channels in (2, 4) else None
    if channels <= 2:
        return Samples(np.atleast_3d(samples)[..., 0], width, height, visible)
    conversion = from_four if channels == 4 else from_three
    return Samples(
        samples if conversion is None else cv2.cvtColor(samples, conversion), width, height, visible
    )
