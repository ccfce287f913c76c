import numpy as np
import pytest
from PIL import Image

from rimsight.errors import ConfigError
from rimsight.inspection.judging import _white, camera_mask, hidden_complaint
from rimsight.inspection.settings import InspectionSettings

MARKED = np.zeros((32, 48), bool)
MARKED[8:16, 16:32] = True


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif", ".jpg"])
def test_a_cameras_mask_may_have_any_format(tmp_path, suffix):
    Image.fromarray(MARKED * np.uint8(255)).save(path := tmp_path / f"roi{suffix}")
    assert (_white(path) == MARKED).all()
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ConfigError, match="damaged"):
        _white(path)


def test_a_nearly_opaque_mask_is_read_by_its_colour(tmp_path):
    layer = np.dstack([MARKED * np.uint8(255)] * 3 + [np.full(MARKED.shape, 255, np.uint8)])
    layer[0, 0, 3] = 254
    Image.fromarray(layer).save(tmp_path / "roi.png")
    assert (_white(tmp_path / "roi.png") == MARKED).all()


def test_black_is_hidden_in_a_mask_that_is_also_partly_clear(tmp_path):
    layer = np.dstack([MARKED * np.uint8(255)] * 3 + [np.full(MARKED.shape, 255, np.uint8)])
    layer[0] = 255, 255, 255, 0
    Image.fromarray(layer).save(tmp_path / "mask.png")
    assert (camera_mask(InspectionSettings(mask=tmp_path / "mask.png")) == MARKED).all()


def test_scattered_hidden_pixels_have_their_own_limit():
    assert hidden_complaint(visible=0.96, blind=0.09, most_hidden=0.05) is None
    assert "scattered" in hidden_complaint(visible=0.96, blind=0.11, most_hidden=0.05)
