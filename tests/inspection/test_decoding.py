import io
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from rimsight import limits
from rimsight.errors import PictureError
from rimsight.inspection.decoding import load_frame, load_picture
from rimsight.vision.levels import Levels

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (80, 60))
GREY = np.ascontiguousarray(RGB[..., 0])
SUFFIXES = [".jpg", ".png", ".bmp", ".tif"]


def encoded(suffix, pixels):
    blue_first = pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.imencode(suffix, blue_first)[1].tobytes()


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def pixels_of(source, levels=None):
    return load_picture(source, levels or Levels()).pixels


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["rgb", "grey"])
def test_every_format_gives_the_same_pixels(suffix, pixels):
    error = np.abs(pixels_of(encoded(suffix, pixels)).astype(int) - pixels).mean()
    assert error <= (6 if suffix == ".jpg" else 0)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "1"])
def test_alpha_and_palettes(kind, mode):
    image = Image.fromarray(RGB).convert(mode)
    pixels = pixels_of(saved(image, kind))
    assert (np.atleast_3d(pixels) == np.asarray(image.convert("RGB"))).all()


SHOWN = np.indices(GREY.shape)[0] >= 20


@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "RGBA"), ("PNG", "LA"), ("TIFF", "RGBA"), ("TIFF", "LA"), ("TIFF", "PA")]
)
def test_alpha_hides(kind, mode):
    image = Image.fromarray(RGB).convert(mode[:-1])
    image.putalpha(Image.fromarray(SHOWN * np.uint8(255)))
    picture = load_picture(saved(image, kind), Levels())
    assert np.array_equal(picture.visible, SHOWN)
    assert not picture.pixels[~SHOWN].any()


@pytest.mark.parametrize("mode", ["L", "I;16", "P", "RGB"])
def test_a_pngs_transparent_colour_hides(mode):
    image = Image.fromarray(np.where(SHOWN, 200, 7).astype(np.uint8)).convert(mode)
    data = saved(image, "PNG", transparency=(7, 7, 7) if mode == "RGB" else 7)
    assert np.array_equal(load_picture(data, Levels()).visible, SHOWN)


def test_a_tiffs_spare_channel_hides_nothing():
    image = Image.frombytes("RGBX", RGB.shape[1::-1], np.dstack([RGB, 0 * GREY]).tobytes())
    assert np.array_equal(pixels_of(saved(image, "TIFF")), RGB)


def test_a_cmyk_jpeg_keeps_its_colours():
    pixels = pixels_of(saved(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=95))
    assert np.abs(pixels.astype(int) - RGB).mean() < 6


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [RGB, GREY, GREY // 5], ids=["rgb", "grey", "dark"])
def test_deep_pictures_match_their_8_bit_originals(suffix, bits, pixels):
    deep = np.round(pixels * (((1 << bits) - 1) / 255)).astype(np.uint16)
    assert np.array_equal(pixels_of(encoded(suffix, deep), Levels(None, pixels.mean())), pixels)


def test_a_dark_frame_stays_dark_when_the_cameras_depth_is_known():
    assert pixels_of(np.full((8, 8), 160, np.uint16), Levels(bit_depth=12)).max() == 10


@pytest.mark.parametrize(("peak", "depth"), [(0, None), (200, None), (16383, None), (4096, 12), (60000, 14)])
def test_a_frames_depth_is_never_guessed(peak, depth):
    with pytest.raises(PictureError, match="bit depth is not known"):
        load_frame(np.full((8, 8), peak, np.uint16), Levels(depth))


@pytest.mark.parametrize(("peak", "depth", "grey"), [(16384, None, 64), (160, 12, 10), (257, 16, 1)])
def test_a_frame_of_certain_depth_is_read(peak, depth, grey):
    assert load_frame(np.full((8, 8), peak, np.uint16), Levels(depth)).pixels.max() == grey


def test_exif_rotation_is_not_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    for kind in ("JPEG", "PNG"):
        assert pixels_of(saved(Image.fromarray(RGB), kind, exif=exif)).shape == RGB.shape


def test_a_large_jpeg_is_decoded_smaller_but_keeps_its_size():
    picture = load_picture(encoded(".jpg", cv2.resize(RGB, (1001, 803))), Levels(), least_side=200)
    assert (picture.width, picture.height, picture.pixels.shape) == (1001, 803, (201, 251, 3))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_truncation_is_accepted(suffix):
    whole = encoded(suffix, RGB)
    for length in [*range(1, 40), *range(40, len(whole) - 16, 97)]:
        with pytest.raises(PictureError):
            pixels_of(whole[:length])


def test_half_a_jpeg_with_an_end_marker_is_refused():
    whole = encoded(".jpg", RGB)
    with pytest.raises(PictureError, match="truncated"):
        pixels_of(whole[: len(whole) // 2] + b"\xff\xd9")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_random_damage_gives_pixels_or_a_picture_error(suffix):
    rng = np.random.default_rng(1)
    refused = 0
    for _ in range(150):
        data = bytearray(encoded(suffix, GREY))
        data[rng.integers(-120, 120)] = rng.integers(256)
        try:
            assert pixels_of(data).dtype == np.uint8
        except PictureError:
            refused += 1
    assert refused


def test_an_oversized_picture_is_refused_from_its_header():
    png = bytearray(encoded(".png", GREY))
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(encoded(".jpg", GREY))
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = struct.pack(">HH", 30_000, 30_000)
    for data in (png, jpeg):
        with pytest.raises(PictureError, match="too large: 30000 x 30000"):
            pixels_of(data)


def test_an_oversized_file_is_refused_unread(tmp_path):
    (tmp_path / "huge.png").touch()
    os.truncate(tmp_path / "huge.png", limits.PICTURE_BYTES + 1)
    with pytest.raises(PictureError, match="too large"):
        pixels_of(tmp_path / "huge.png")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"GIF89a", "not a JPEG"),
        ("no such file.png", "cannot be read"),
        (".", "not a regular file"),
        (GREY.astype(np.float32), "float32"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (GREY[:4], "too small"),
        (saved(Image.fromarray(GREY), "TIFF", save_all=True, append_images=[Image.fromarray(GREY)]), "pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(source, cause):
    with pytest.raises(PictureError, match=cause):
        pixels_of(source)
