import numpy as np
import pytest
from scipy import ndimage

from rimsight.errors import DataError

BOXES = [("dent", (10, 5, 20, 10)), ("dent", (60, 40, 30, 30))]


def marks():
    mask = np.zeros((80, 100), bool)
    mask[5:15, 10:30] = mask[40:70, 60:90] = True
    return mask


def soft(mask):
    grey = np.where(mask, 255, ndimage.binary_dilation(mask) * 70).astype(np.uint8)
    grey[30, 30:45], grey[38, 57] = 40, 220
    return grey


ENCODINGS = {
    "1 bit": lambda mask: mask,
    "0 and 1": lambda mask: mask.astype(np.uint8),
    "0 and 255": lambda mask: mask.astype(np.uint8) * 255,
    "16 bits": lambda mask: mask.astype(np.uint16) * 65535,
    "numbered": lambda mask: ndimage.label(mask)[0].astype(np.uint8) ** 4,
    "red": lambda mask: mask[..., None] * np.array([128, 0, 0], np.uint8),
    "on a clear layer": lambda mask: mask[..., None] * np.array([0, 0, 0, 255], np.uint8),
    "soft edges and specks": soft,
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_regions(folder, encoding):
    folder.pictures("data/Dent/a.jpg")
    folder.write("masks/dent/a_mask.png", ENCODINGS[encoding](marks()))
    assert folder.boxes("data", "masks") == {"Dent/a.jpg": BOXES}


@pytest.mark.parametrize("seed", range(5))
def test_regions_put_back_together_are_the_mask(folder, seed):
    mask = np.random.default_rng(seed).random((80, 100)) < 0.2
    folder.pictures("data/dent/a.png")
    folder.write("masks/dent/a.png", mask)
    (frame,) = folder.read("data", "masks")
    painted = np.zeros(mask.shape, int)
    for region in frame.regions:
        x, y, width, height = region.box
        painted[y : y + height, x : x + width] += region.mask
    assert (painted == mask).all()
    assert len(frame.regions) == ndimage.label(mask, np.ones((3, 3)))[1]


@pytest.mark.parametrize("masks", ["ground_truth", ""])
def test_masks_inside_the_data_are_not_frames(folder, masks):
    folder.pictures("good/a.png", "dent/a.png")
    folder.write(folder.root / masks / "dent/a_mask.png", marks())
    folder.write(folder.root / masks / "dent/other_mask.png", marks())
    assert folder.boxes(masks=masks) == {"dent/a.png": BOXES, "good/a.png": []}
    with pytest.raises(DataError, match="--masks"):
        folder.read()


def test_black_and_missing_masks_leave_frames_defective_with_one_warning(folder, capsys):
    folder.pictures("data/dent/a.png", "data/dent/b.png", "data/good/a.png")
    for name in ("dent", "good"):
        folder.write(f"masks/{name}/a_mask.png", np.zeros((80, 100), np.uint8))
    frames = folder.read("data", "masks")
    assert [(frame.label, frame.regions) for frame in frames] == [("dent", ()), ("dent", ()), ("good", ())]
    (warning,) = capsys.readouterr().err.splitlines()
    assert "(2): dent/a.png, dent/b.png" in warning


@pytest.mark.parametrize(
    ("label", "mask", "cause"),
    [
        ("dent", marks().T, "it is 80 x 100, and its picture is 100 x 80"),
        ("dent", b"\x89PNG\r\n\x1a\n", "damaged"),
        ("good", marks(), "marks a defect"),
    ],
    ids=["size", "damage", "good"],
)
def test_a_bad_mask_is_named(folder, label, mask, cause):
    folder.pictures(f"data/{label}/a.png")
    folder.write(f"masks/{label}/a_mask.png", mask)
    with pytest.raises(DataError, match=rf"a_mask\.png.*{cause}"):
        folder.read("data", "masks")
