"""Inputs of a chosen size. A builder takes a folder and the size, and returns the reading to measure."""

import contextlib
import io
import json
import os
import struct
import zipfile
import zlib
from functools import partial

import numpy as np
import openpyxl
import scipy.io
import typer
from PIL import Image

from rimsight import limits
from rimsight.cli.main import build_app
from rimsight.errors import RimsightError
from rimsight.fleet.targets import named
from rimsight.inspection.decoding import load_samples
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.extraction import unlabelled_samples
from rimsight.model.archive import open_model, write_model
from rimsight.model.manifest import Manifest
from rimsight.station.config import load_config
from rimsight.vision.levels import Levels
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.frames.annotations.yolo import NAME_FILES
from rimsight_export.frames.detector_training import check_frames
from rimsight_export.frames.prepared import choose_scale
from rimsight_export.paper.benchmark_files import read_benchmark
from rimsight_export.survey import survey
from rimsight_export.tagging.dataset import load_tag_set

WIDE = 10_000  # of the large pictures


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def padded(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def picture(path, width=16, height=16, mode="L"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (width, height), "white").save(path, compress_level=1)
    return path


def copies(folder, count, width=16, height=16):
    """As links, in batches, since a file system allows only so many to one file."""
    for i in range(count):
        if i % 30_000 == 0:
            original = picture(folder / f"{i}.png", width, height)
        else:
            os.link(original, folder / f"{i}.png")


def zipped(path, name, size):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive, archive.open(name, "w") as member:
        for start in range(0, size, limits.MIB):
            member.write(b" " * min(limits.MIB, size - start))
    return path


def picture_bytes(folder, size):
    return partial(load_samples, padded(picture(folder / "a.png"), size))


def picture_rows(suffix):
    return lambda folder, rows: partial(load_samples, picture(folder / f"a.{suffix}", WIDE, rows, "RGB"))


def png_bomb(path, side):
    content = bytearray(picture(path).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return write(path, content)


def loose_pictures(folder, count):
    copies(folder, count)
    return lambda: survey(unlabelled_samples(folder))


def frames(folder, count):
    copies(folder / "good", count)
    return lambda: check_frames(read_frames(folder, None), "default")


def frame_megapixels(folder, count):
    copies(folder / "good", count // 3, 2000, 1500)
    return lambda: choose_scale(read_frames(folder, None), Levels())


def table(text):
    return lambda folder, size: partial(read_attribute_table, write(folder / "t.csv", text(size)))


def marks(cells):
    """500 columns, and rows that differ."""
    header = ["defect", *(f"a{i}" for i in range(499))]
    return [header, *([f"c{i}", i / 1000, *[1] * 498] for i in range(cells // 500 - 1))]


def workbook(folder, rows, **stray):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for address, value in stray.items():
        book.active[address] = value
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def workbook_with(name):
    return lambda folder, size: partial(
        read_attribute_table, zipped(workbook(folder, marks(1000)), name, size)
    )


def nested_workbook(folder, depth):
    with zipfile.ZipFile(path := workbook(folder, marks(1000)), "a") as archive:
        archive.writestr("xl/deep.xml", "<a>" * depth + "</a>" * depth)
    return partial(read_attribute_table, path)


def tagged(row):
    """`row` gives the tags and the caption of picture i, for a size."""

    def build(folder, size):
        rows = row(size)
        copies(folder, len(rows))
        text = "".join(f"{i}.png,{tags},{caption}\n" for i, (tags, caption) in enumerate(rows))
        return partial(load_tag_set, write(folder / "t.csv", "image,tags,caption\n" + text), None, None)

    return build


def words(start, stop):
    return " ".join(f"w{i}" for i in range(start, stop))


def annotated(name, text, side=16):
    def build(folder, size):
        picture(folder / "a.png", side, side)
        if name == "a.txt":
            write(folder / "classes.txt", "dent")
        elif name in NAME_FILES:
            write(folder / "a.txt", "0 .5 .5 .5 .5")
        write(folder / name, text(size))
        return partial(read_frames, folder, None)

    return build


def labelme(count, points=((1, 1), (9, 9)), kind="rectangle"):
    return json.dumps({"shapes": [{"label": "dent", "shape_type": kind, "points": points}] * count})


def coco(count, **shape):
    objects = [{"image_id": 1, "category_id": 1, **shape}] * count
    images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "dent"}]
    return json.dumps({"images": images, "categories": categories, "annotations": objects})


def huge_annotation(folder, size):
    picture(folder / "a.png")
    padded(folder / "a.json", size)
    return partial(read_frames, folder, None)


def entity_bomb(levels):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(levels))
    return f'<!DOCTYPE a [<!ENTITY e0 "dent">{entities}]><annotation>&e{levels};</annotation>'


def alias_bomb(levels):
    lists = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 10}]\n" for i in range(levels))
    return f"a0: &a0 [dent]\n{lists}names: *a{levels}"


def masked(draw, frame=(WIDE, 8000)):
    def build(folder, size):
        picture(folder / "data/dent/a.png", *frame)
        draw(write(folder / "masks/dent/a.png", b""), size)
        return partial(read_frames, folder / "data", folder / "masks")

    return build


def specks(path, count):
    mask = np.zeros((8000, WIDE), np.uint8)
    mask[::2, ::2].flat[:count] = 255
    Image.fromarray(mask).save(path, compress_level=1)


def opened(opener, path):
    with opener(path):
        pass


def model(members):
    def build(folder, size):
        manifest = Manifest(
            name="m", version=1, method="default", backbone=None, levels=Levels(), precisions=("float",)
        )
        write_model(folder / "m.rsm", manifest, members(size))
        return partial(opened, open_model, folder / "m.rsm")

    return build


def manifest(text):
    def build(folder, size):
        with zipfile.ZipFile(folder / "m.rsm", "w") as archive:
            archive.writestr("manifest.json", text(size))
        return partial(opened, open_model, folder / "m.rsm")

    return build


def matrix_bomb(folder, size):
    scipy.io.savemat(path := folder / "att_splits.mat", {"att": np.zeros((77, 99))})
    write(path, path.read_bytes().replace(struct.pack("=ii", 77, 99), struct.pack("=ii", 1, size // 8 + 1)))
    return partial(read_benchmark, folder)


def matrix_file(folder, size):
    padded(folder / "att_splits.mat", size)
    return partial(read_benchmark, folder)


def config(text):
    return lambda folder, size: partial(load_config, write(folder / "station.toml", text(size)))


def names(text):
    return lambda folder, size: partial(named, None, write(folder / "names.txt", text(size)))


def command(*arguments):
    def build(_folder, size):
        app = typer.main.get_command(build_app())

        def run():
            with contextlib.redirect_stderr(said := io.StringIO()), contextlib.suppress(SystemExit):
                app([*arguments, str(size)])
            raise RimsightError(said.getvalue().replace(str(size), ""))

        return run

    return build


def lines(line, count):
    return "".join(line.format(i) for i in range(count))


def on(reader, make):
    return lambda folder, size: partial(reader, make(folder, size))
