import base64
from itertools import groupby

import cv2
import numpy as np
import pytest

from rimsight.errors import DataError
from rimsight_export.frames.annotations.run_lengths import decode_runs


def voc(x, y, width, height, name="dent"):
    return (
        f"<annotation><size><width>100</width><height>80</height></size><object><name>{name}</name><bndbox>"
        f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
        "</bndbox></object></annotation>"
    )


def yolo(x, y, width, height):
    return f"1 {(x + width / 2) / 100:.6f} {(y + height / 2) / 80:.6f} {width / 100:.6f} {height / 80:.6f}\n"


def coco(*objects, names=("a.png",)):
    return {
        "images": [{"id": n, "file_name": name, "width": 100, "height": 80} for n, name in enumerate(names)],
        "categories": [{"id": 7, "name": "Dent"}],
        "annotations": [{"image_id": 0, "category_id": 7} | item for item in objects],
    }


@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_back_the_box_that_was_written(folder, seed):
    rng = np.random.default_rng(seed)
    (x, right), (y, bottom) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in (100, 80))
    box = x, y, right - x, bottom - y
    folder.pictures("a.png", "b.png", "c.png", "d.png")
    folder.write("all.json", coco({"bbox": box}))
    folder.labelme("b.json", ("dent", "rectangle", [[right, y], [x, bottom]]))
    folder.write("c.xml", voc(*box))
    folder.write("d.txt", yolo(*box))
    folder.write("classes.txt", "stain\ndent\n")
    regions = [region for frame in folder.read() for region in frame.regions]
    assert [(r.label, r.box, r.exact, r.mask.all()) for r in regions] == [("dent", box, False, True)] * 4


@pytest.mark.parametrize(
    ("kind", "points", "box", "area"),
    [
        ("polygon", [[10, 10], [50, 10], [10, 50]], (10, 10, 41, 41), 41 * 42 / 2),
        ("polygon", [[-20, -20], [9, -20], [9, 9], [-20, 9]], (0, 0, 10, 10), 100),
        ("circle", [[50, 40], [56, 48]], (40, 30, 21, 21), np.pi * 10.5**2),
        ("line", [[10, 40], [90, 40]], (8, 38, 85, 5), 85 * 5),
        ("linestrip", [[10, 10], [60, 10], [60, 60]], (8, 8, 55, 55), 105 * 5),
        ("point", [[50, 40]], (48, 38, 5, 5), 21),
    ],
)
def test_labelme_shapes_cover_what_was_drawn(folder, kind, points, box, area):
    folder.pictures("a.png")
    folder.labelme("a.json", ("dent", kind, points))
    (region,) = folder.read()[0].regions
    assert (region.box, region.mask.shape, region.exact) == (box, box[:1:-1], True)
    assert region.mask.sum() == pytest.approx(area, rel=0.03)


def test_a_labelme_mask_lies_at_its_first_corner(folder):
    mask = np.tri(4, 6, 2, np.uint8)
    encoded = base64.b64encode(cv2.imencode(".png", mask)[1]).decode()
    folder.pictures("a.png")
    shape = {"label": "dent", "shape_type": "mask", "points": [[20, 30], [25, 33]], "mask": encoded}
    folder.write("a.json", {"shapes": [shape]})
    (region,) = folder.read()[0].regions
    assert region.box == (20, 30, 6, 4)
    assert (region.mask == mask).all()


def test_voc_in_its_own_layout(folder):
    folder.pictures("JPEGImages/a.JPG", "SegmentationClass/a.png", "good/a.jpg")
    folder.write("Annotations/a.xml", voc(5, 6, 7, 8, "划痕").encode("utf-16"))
    assert folder.boxes() == {"JPEGImages/a.JPG": [("划痕", (5, 6, 7, 8))], "good/a.jpg": []}


@pytest.mark.parametrize("names", ["names: [stain, no]", "names:\n  0: stain\n  1: no"])
@pytest.mark.parametrize("data", ["set", "set/images/train"])
def test_yolo_in_its_own_layout(folder, data, names):
    folder.pictures("set/images/train/a.png", "set/images/train/b.png")
    folder.write("set/data.yaml", names)
    folder.write("set/labels/train/a.txt", f"\ufeff{yolo(5, 6, 7, 8)}\r\n0 0.1 0.1 0.5 0.1 0.1 0.5")
    folder.write("set/labels/train/b.txt", "")
    assert list(folder.boxes(data).values()) == [[("no", (5, 6, 7, 8)), ("stain", (10, 8, 41, 33))], []]
    assert list(folder.labels(data).values()) == ["stain", "good"]


def test_coco_in_its_own_layout(folder, capsys):
    folder.pictures("images/a.png", "images/b.png", "good/a.png")
    two_parts = {"segmentation": [[0, 0, 9, 0, 0, 9], [20, 20, 29, 20, 29, 29]]}
    runs = {"segmentation": {"size": [80, 100], "counts": [85, 10, 70, 10, 7825]}}
    copied_box = {"segmentation": [[5, 5, 15, 5, 15, 9, 5, 9]]}
    listed = ("a.png", "C:\\shots\\b.png", "gone.png")
    folder.write("annotations/instances.json", coco(two_parts, runs, copied_box, names=listed))
    good, marked, empty = folder.read()
    assert (good.label, marked.name, empty.label) == ("good", "images/a.png", "good")
    assert [(r.box, r.mask.sum(), r.exact) for r in marked.regions] == [
        ((0, 0, 30, 30), 110, True),
        ((1, 5, 2, 10), 20, True),
        ((5, 5, 10, 4), 40, False),
    ]
    assert "(1): gone.png" in capsys.readouterr().err


def packed(runs):
    text = ""
    for index, run in enumerate(runs):
        rest, more = run - (runs[index - 2] if index > 2 else 0), True
        while more:
            rest, low = divmod(rest, 32)
            more = rest != (-1 if low >= 16 else 0)
            text += chr(48 + low + 32 * more)
    return text


@pytest.mark.parametrize("seed", range(5))
def test_packed_run_lengths_give_back_the_mask(seed):
    mask = np.random.default_rng(seed).random((50, 70)) < 0.3**seed
    runs = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.T.flat)]
    columns, (left, _) = decode_runs(packed(runs), 50, 70)
    assert (columns == mask[:, left : left + columns.shape[1]]).all()
    assert columns.sum() == mask.sum()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "", "not valid JSON"),
        ("a.json", {"shapes": [{"label": "dent", "points": [[1, None]]}]}, r"shapes\.0\.points"),
        ("a.json", {"shapes": [{"label": "dent", "points": [[1, 1], [5, 5]]}]}, "fewer than 3 points"),
        ("a.json", {"shapes": [{"label": "dent", "points": [[200, 1], [300, 5], [250, 50]]}]}, "no pixel"),
        ("a.xml", "<annotation><object>", "no element found"),
        ("a.xml", voc(200, 5, 10, 10), "no pixel of the 100 x 80 picture"),
        ("a.xml", voc(5, 5, 10, 10, "Good"), "only defects are marked"),
        ("a.xml", "<annotation><object><name>dent</name></object></annotation>", "xmin"),
        ("a.txt", "0 50 40 10 10", "line 1 must give fractions"),
        ("a.txt", "0 0,5 0,5 0,1 0,1", "line 1 is not numbers"),
        ("a.txt", "0 .5 .5 .1 .1 .97", "line 1 is neither"),
        ("a.txt", "\n1 .5 .5 .1 .1", "line 2 has class 1"),
        ("all.json", coco({"category_id": 8}), "category_id 8"),
        ("all.json", coco({}), "no polygon, and no bbox"),
        ("all.json", coco({"segmentation": {"size": [80, 100], "counts": [5, 5]}}), "do not add up"),
        ("all.json", coco({"segmentation": {"size": [100, 80], "counts": [0, 8000]}}), "is 80 x 100"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(folder, name, content, cause):
    folder.pictures("a.png")
    folder.write("classes.txt", "dent")
    folder.write(name, content)
    with pytest.raises(DataError, match=f"{name} cannot be used: .*{cause}"):
        folder.read()


def test_yolo_without_names_is_refused(folder):
    folder.pictures("a.png")
    folder.write("a.txt", yolo(5, 6, 7, 8))
    with pytest.raises(DataError, match=r"no classes\.txt or data\.yaml"):
        folder.read()


def test_a_blank_line_among_class_names_is_refused(folder):
    folder.pictures("a.png")
    folder.write("a.txt", "2 .5 .5 .2 .2")
    folder.write("classes.txt", "stain\r\r\ndent\r\r\nrust\r\r\n")
    with pytest.raises(DataError, match="line 2 is blank"):
        folder.read()


def test_boxes_that_a_converter_left_in_fractions_are_refused(folder):
    folder.pictures("a.png")
    corners = "<xmin>.1</xmin><ymin>.1</ymin><xmax>.5</xmax><ymax>.5</ymax>"
    voc = folder.write("a.xml", f"<annotation><object><name>dent</name>{corners}</object></annotation>")
    with pytest.raises(DataError, match=r"a\.xml .*fractions"):
        folder.read()
    voc.unlink()
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "dent"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0.1, 0.1, 0.4, 0.4]}],
    }
    folder.write("coco.json", coco)
    with pytest.raises(DataError, match=r"coco\.json .*fractions"):
        folder.read()
