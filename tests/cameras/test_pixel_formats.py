import numpy as np
import pytest
from pypylon import pylon

from rimsight import limits
from rimsight.errors import CameraError
from rimsight.sources.cameras.pixel_formats import to_pixels
from rimsight.sources.cameras.pylon_device import pixels_of
from rimsight.vision.levels import Levels, to_8_bits

COLOUR = {"R": 200, "G": 100, "B": 30}


@pytest.mark.parametrize("tile", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_a_mosaic_is_named_by_its_first_row(tile):
    mosaic = np.tile(np.array([COLOUR[letter] for letter in tile], np.uint8).reshape(2, 2), (4, 5))
    assert (to_pixels(mosaic, f"Bayer{tile[:2]}8", 10, 8) == (200, 100, 30)).all()


@pytest.mark.parametrize("name", ["RGB8", "BGR8Packed", "RGBa8", "BGRa8"])
def test_channels_are_put_in_order_and_padding_is_dropped(name):
    pixel = [COLOUR.get(letter, 255) for letter in name.split("8")[0]]
    rows = np.array([pixel * 10 + [7, 7]] * 8, np.uint8)
    np.testing.assert_array_equal(to_pixels(rows.ravel(), name, 10, 8), np.full((8, 10, 3), (200, 100, 30)))


@pytest.mark.parametrize("depth", [10, 12, 14, 16])
@pytest.mark.parametrize("brightness", [1, 0.01])
def test_deep_pixels_are_scaled_as_files_are(depth, brightness):
    samples = np.linspace(0, brightness * (2**depth - 1), 80).astype(np.uint16).reshape(8, 10)
    expected = to_8_bits(samples, Levels(bit_depth=depth))
    np.testing.assert_array_equal(to_pixels(samples, f"Mono{depth}", 10, 8), expected, strict=True)


def test_a_stray_high_bit_does_not_darken_the_frame():
    assert to_pixels(np.array([2048, 65_535], np.uint16), "Mono12", 2, 1).tolist() == [[128, 255]]


def test_pylon_unpacks_to_the_depth_that_the_format_names():
    image = pylon.PylonImage.Create(pylon.PixelType_Mono12p, 8, 2)
    image.GetMemoryView()[:] = (0x400 | 0xFFF << 12).to_bytes(3, "little") * 8
    assert pixels_of(image, "Mono12p").tolist() == [[64, 255] * 4] * 2


@pytest.mark.parametrize("name", ["YUV422_8", "Mono4p", "Mono8s", "RGB8_Planar", "RGB10p32", "Coord3D_C16"])
def test_other_formats_are_refused(name):
    with pytest.raises(CameraError, match=f"{name} is not supported"):
        to_pixels(np.zeros(80, np.uint8), name, 10, 8)


def test_a_huge_frame_is_refused():
    with pytest.raises(CameraError, match="smaller frame size"):
        to_pixels(np.zeros(0, np.uint8), "Mono8", limits.PICTURE_PIXELS + 1, 1)
