import cv2
import numpy as np
import pytest

from rimsight.inspection.detector import tiled
from rimsight.vision.frames import CELL, GRID, evenly_exposed, working_size
from rimsight.vision.regions import COLD, crop_around, find_regions
from rimsight.vision.tiling import HALO, TILE, tiles_over


def blurring_network(pixels):
    """Sees as far as the halo, as the real one nearly does."""
    assert pixels.shape[0] % GRID == pixels.shape[1] % GRID == 0
    assert max(pixels.shape) <= TILE + 2 * HALO + GRID
    cells = pixels[::CELL, ::CELL].astype(np.float32)
    return np.stack([cv2.blur(cells, (2 * HALO // CELL + 1,) * 2, borderType=cv2.BORDER_CONSTANT), cells])


@pytest.mark.parametrize("seed", range(10))
def test_tiles_give_the_heat_map_of_the_whole_frame(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, GRID * rng.integers(2, 170, 2), np.uint8)
    cells = pixels[::CELL, ::CELL].astype(np.float32)
    expected = cv2.blur(cells, (2 * HALO // CELL + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    np.testing.assert_allclose(tiled(blurring_network, pixels)[0], expected, atol=1e-2)

    wanted = rng.random(cells.shape) < 3 / cells.size
    wanted[tuple(rng.integers(cells.shape))] = True
    np.testing.assert_allclose(
        tiled(blurring_network, pixels, wanted)[0], np.where(wanted, expected, COLD), atol=1e-2
    )


def test_what_is_not_wanted_is_not_computed():
    wanted = np.zeros((1000, 1000), bool)
    wanted[100:150, 100:150] = True
    (tile,) = tiles_over(wanted)
    assert all(side.stop - side.start <= 50 * CELL + 2 * HALO + GRID for side in tile.pixels)


def test_regions_have_boxes_outlines_and_areas_in_the_frames_pixels():
    heat = np.full((50, 100), -8, np.float32)
    heat[10:20, 30:50] = 5
    heat[40:50, 90:100] = 7
    heat[30:33, 5:8] = 1  # warm, but below the threshold
    (corner, middle), count = find_regions(heat, 3, (800, 400), most=10)
    assert (count, corner.peak, corner.box) == (2, 7, (720, 320, 80, 80))
    assert middle.box == (240, 80, 160, 80)
    assert middle.area == pytest.approx(160 * 80, rel=0.02)
    assert cv2.contourArea(np.array(middle.outline)) == pytest.approx(middle.area, rel=0.1)
    assert find_regions(heat, 3, (800, 400), most=1) == ([corner], 2)
    assert find_regions(heat, 7.5, (800, 400), most=1) == ([], 0)


@pytest.mark.parametrize("seed", range(20))
def test_any_heat_at_the_threshold_gives_a_region_inside_the_frame(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(40, 500, 2).tolist())
    heat = rng.normal(-6, 3, np.array(working_size(*size, 0.7))[::-1] // CELL).astype(np.float32)
    regions, _ = find_regions(heat, float(np.sort(heat.ravel())[-rng.integers(1, 9)]), size, most=10)
    assert regions[0].peak == heat.max()
    for region in regions:
        x, y, width, height = region.box
        assert 0 <= x < x + width <= size[0]
        assert 0 <= y < y + height <= size[1]
        assert all(x <= u <= x + width and y <= v <= y + height for u, v in region.outline)
        assert min(crop_around(np.zeros(size[::-1]), region.box, 30).shape) >= 30


def test_exposure_is_undone():
    frame = np.random.default_rng(0).integers(20, 120, (64, 64), np.uint8)
    assert np.abs(evenly_exposed(frame, 90).astype(int) - evenly_exposed(2 * frame, 90)).max() <= 1


def test_a_crop_is_centred_black_beyond_the_frame_and_bounded():
    frame = np.full((40, 30_000), 200, np.uint8)
    corner = crop_around(frame, (0, 0, 10, 10), 30)
    assert corner.shape == (30, 30)
    assert (corner[10:, 10:] == 200).all()
    assert not corner[:10].any()
    assert max(crop_around(frame, (0, 0, 30_000, 40), 30).shape) < 300


def test_a_surface_that_is_all_a_little_warm_is_no_part_of_an_extent():
    heat = np.full((100, 100), -2.8, np.float32)
    heat[:, 40:], heat[20:22, 20:22] = COLD, 6
    (speck,), _ = find_regions(heat, 3, (800, 800), most=10)
    assert speck.extent <= 16 * 16


def test_a_regions_extent_takes_in_the_faint_defect_around_it():
    heat = np.full((100, 100), -6, np.float32)
    heat[10:50, 10:50] = -2
    heat[20:22, 20:22], heat[80:82, 80:82] = 6, 5
    (part, speck), _ = find_regions(heat, 3, (800, 800), most=10)
    assert part.area < 2 * speck.area
    assert part.extent == 320 * 320
    assert speck.area <= speck.extent <= 16 * 16
