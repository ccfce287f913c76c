"""Each limit, with the words that its refusal must have, and its caps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rimsight import limits
from rimsight.backup.archive import open_backup
from rimsight.inspection.decoding import load_samples
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.knowledge import check_labels
from rimsight.model.archive import open_model
from rimsight.settings_file import read_password
from rimsight.station.config import load_config
from tests.benchmarks.limits.inputs import (
    WIDE,
    alias_bomb,
    annotated,
    coco,
    command,
    config,
    entity_bomb,
    frame_megapixels,
    frames,
    huge_annotation,
    labelme,
    lines,
    loose_pictures,
    manifest,
    marks,
    masked,
    matrix_bomb,
    matrix_file,
    model,
    names,
    nested_workbook,
    on,
    opened,
    padded,
    picture,
    picture_bytes,
    picture_rows,
    png_bomb,
    specks,
    table,
    tagged,
    words,
    workbook,
    workbook_with,
    zipped,
)

DEEP = 100_000
STATION = 'station = "{}"\nmodel = "station.toml"\nstate_dir = "state"\n'
FOLDER = '[source]\nkind = "folder"\npath = "in"\nname_pattern = "(?P<recipe>.)"\n'
BOX = "<object><name>dent</name><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></object>"
ROWS, REGIONS = limits.PICTURE_PIXELS // WIDE, limits.REGIONS_PER_PICTURE
SMALLEST = STATION.format("a") + FOLDER
TRIANGLE = ((0, 0), (2000, 0), (0, 2000))


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable
    refusal: str | None  # words of the message, or None if the input must be accepted
    most_seconds: int
    most_mb: int


def past(name, build, size, refusal, seconds=5, mb=200):
    return Case(name, lambda folder: build(folder, size), refusal, seconds, mb)


def around(name, build, limit, refusal, seconds=5, mb=200, step=1):
    """The caps are those of the input at the limit."""
    return [
        past(f"{name}: {limit:,}", build, limit, None, seconds, mb),
        past(f"{name}: {limit + step:,}", build, limit + step, refusal),
    ]


CASES = [
    *around("picture, bytes", picture_bytes, limits.PICTURE_BYTES, "512 MiB", mb=1200),
    *(
        case
        for suffix in ("png", "jpg", "bmp", "tif")
        for case in (
            past(f"{suffix}, 80 megapixels", picture_rows(suffix), ROWS, None, 6, 1200),
            past(f"{suffix}, a row more", picture_rows(suffix), ROWS + 1, "80 megapixels", mb=300),
        )
    ),
    past("picture bomb", on(load_samples, lambda f, n: png_bomb(f / "a.png", n)), 10**6, "80 megapixels"),
    past("picture, side: 8", picture_rows("png"), limits.PICTURE_MIN_SIDE, None),
    past("picture, side: 7", picture_rows("png"), limits.PICTURE_MIN_SIDE - 1, "needs 8 pixels"),
    past("pictures: 100,001", loose_pictures, limits.LEARNT_PICTURES + 1, "limit is 100,000", 6),
    *around("frames", frames, limits.TRAINING_FRAMES, "limit is 10,000"),
    *around(
        "frames, megapixels", frame_megapixels, limits.TRAINING_FRAME_PIXELS // 10**6, "3,000 mega", step=3
    ),
    *around("classes", on(check_labels, lambda _, n: set(map(str, range(n)))), limits.CLASSES, "2,000"),
    *around(
        "CSV, bytes", table(lambda n: "d,a\np,1\nq,0\n".ljust(n, "\n")), limits.TABLE_TEXT_BYTES, "4 MiB", 8
    ),
    *around(
        "CSV, cells",
        table(lambda n: "\n".join(",".join(map(str, r)) for r in marks(n))),
        limits.TABLE_CELLS,
        "250,000 cells",
        step=500,
    ),
    past("CSV, a column of 2 million", table(lambda n: "a\n" * n), 2 * 10**6, "250,000 cells"),
    *around(
        "xlsx, cells",
        on(read_attribute_table, lambda f, n: workbook(f, marks(n))),
        limits.TABLE_CELLS,
        "250,000 cells",
        6,
        300,
        step=500,
    ),
    past(
        "xlsx, a far cell",
        on(read_attribute_table, lambda f, _: workbook(f, marks(1000), XFD1048576=1)),
        0,
        "250,000 cells",
    ),
    past(
        "xlsx, bytes",
        on(read_attribute_table, lambda f, n: padded(f / "t.xlsx", n)),
        limits.WORKBOOK_BYTES + 1,
        "100 MiB",
    ),
    past("xlsx, zip bomb", workbook_with("xl/big.xml"), limits.WORKBOOK_UNPACKED_BYTES, "12 MiB"),
    past("xlsx, zip bomb as a photo", workbook_with("xl/media/a.png"), 300 * limits.MIB, None),
    past("xlsx, nested", nested_workbook, DEEP, None),
    *around(
        "tagged pictures",
        tagged(lambda n: [(i % 2, "") for i in range(n)]),
        limits.TAGGED_PICTURES,
        "10 to 10,000",
        30,
        1500,
    ),
    past(
        "tagged pictures: 9",
        tagged(lambda n: [(i % 2, "") for i in range(n)]),
        limits.LEAST_TAGGED_PICTURES - 1,
        "10 to 10,000",
    ),
    *around("tags", tagged(lambda n: [(words(0, n), ""), *[("", "")] * 9]), limits.TAGS, "limit is 2,000"),
    *around(
        "caption, words",
        tagged(lambda n: [("a", words(0, n)), *[("", "")] * 9]),
        limits.CAPTION_WORDS,
        "40 words",
    ),
    *around(
        "captions, different words",
        tagged(lambda n: [(i, words(i, min(i + 40, n))) for i in range(0, n, 40)]),
        limits.CAPTION_VOCABULARY,
        "limit is 10,000",
    ),
    past("annotation, bytes", huge_annotation, limits.ANNOTATION_BYTES + 1, "512 MiB"),
    *around(
        "coordinate",
        annotated("a.json", lambda n: labelme(1, ((1, 1), (n, 9), (9, n)), "polygon")),
        limits.COORDINATE,
        "1000000",
    ),
    *around("LabelMe, regions", annotated("a.json", labelme), REGIONS, "10,000 regions"),
    *around(
        "VOC, regions",
        annotated("a.xml", lambda n: f"<annotation>{BOX * n}</annotation>"),
        REGIONS,
        "10,000 regions",
    ),
    *around("YOLO, regions", annotated("a.txt", lambda n: "0 .5 .5 .5 .5\n" * n), REGIONS, "10,000 regions"),
    *around(
        "COCO, regions", annotated("c.json", partial(coco, bbox=[1, 1, 8, 8])), REGIONS, "10,000 regions"
    ),
    past(
        "VOC, 500,000 regions",
        annotated("a.xml", lambda n: f"<annotation>{BOX * n}</annotation>"),
        500_000,
        "10,000 regions",
    ),
    past(
        "YOLO, 2 million regions",
        annotated("a.txt", lambda n: "0 .5 .5 .5 .5\n" * n),
        2 * 10**6,
        "10,000 regions",
    ),
    past(
        "COCO, 10,000 run lengths on 64 megapixels",
        annotated(
            "c.json",
            partial(coco, segmentation={"size": [8000, 8000], "counts": [10**6, 5, 63 * 10**6 - 5]}),
            8000,
        ),
        REGIONS,
        None,
    ),
    past(
        "COCO, 50 MB of polygons",
        annotated("c.json", partial(coco, segmentation=[[1.125, 1.125, 9.125, 1.125, 5.125, 9.125] * 119])),
        REGIONS,
        None,
        40,
        1500,
    ),
    past(
        "boxes, 4,004 megapixels",
        annotated("a.json", partial(labelme, points=TRIANGLE[1:]), 2000),
        1001,
        "4,000 megapixels",
    ),
    past(
        "polygons, 4,004 megapixels",
        annotated("a.json", partial(labelme, points=TRIANGLE, kind="polygon"), 2000),
        1001,
        "4,000 megapixels",
    ),
    past("JSON, nested", annotated("a.json", lambda n: "[" * n), DEEP, "nested too deeply"),
    past(
        "XML, nested",
        annotated("a.xml", lambda n: f"<annotation>{'<a>' * n}{'</a>' * n}</annotation>"),
        DEEP,
        None,
    ),
    past("XML, entity bomb", annotated("a.xml", entity_bomb), 9, "amplification"),
    past("YAML, nested", annotated("data.yaml", lambda n: "[" * n), DEEP, "nested too deeply"),
    past("YAML, alias bomb", annotated("data.yaml", alias_bomb), 20, "names"),
    *around(
        "YAML, bytes",
        annotated("data.yaml", lambda n: ("names:\n" + lines("- name {:012}\n", n // 20 - 1)).ljust(n)),
        limits.CLASS_LIST_BYTES,
        "1 MiB",
        10,
    ),
    *around(
        "classes.txt, bytes",
        annotated("classes.txt", lambda n: ("a\n" * n)[:n]),
        limits.CLASS_LIST_BYTES,
        "1 MiB",
    ),
    past(
        "mask, 80 megapixels of colour", masked(lambda p, n: picture(p, WIDE, n, "RGB")), ROWS, None, 10, 1500
    ),
    past("mask, a row more", masked(lambda p, n: picture(p, WIDE, n)), ROWS + 1, "80 megapixels"),
    past("mask bomb", masked(png_bomb, (16, 16)), 10**6, "80 megapixels"),
    past("mask, bytes", masked(padded, (16, 16)), limits.ANNOTATION_BYTES + 1, "512 MiB"),
    past("mask, 20 million specks", masked(specks), 2 * 10**7, "10,000 regions", 6, 1000),
    past(
        "model, bytes",
        on(partial(opened, open_model), lambda f, n: padded(f / "m.rsm", n)),
        limits.MODEL_BYTES + 1,
        "2000 MiB",
    ),
    *around(
        "model, members",
        model(lambda n: {str(i): b"" for i in range(n - 1)}),
        limits.MODEL_MEMBERS,
        "1,000 members",
    ),
    past("model, manifest bytes", manifest(lambda n: " " * n), limits.MANIFEST_BYTES + 1, "64 MiB"),
    past("model, manifest nested", manifest(lambda n: "[" * n), DEEP, "recursion"),
    past(
        "model, zip bomb",
        on(partial(opened, open_model), lambda f, n: zipped(f / "m.rsm", "manifest.json", n)),
        300 * limits.MIB,
        "other kind of zip",
    ),
    past("mat file, bytes", matrix_file, limits.BENCHMARK_FILE_BYTES + 1, "2000 MiB"),
    past("mat file, bytes unpacked", matrix_bomb, limits.BENCHMARK_FILE_BYTES, "2000 MiB"),
    past(
        "backup, list bytes",
        on(partial(opened, open_backup), lambda f, n: zipped(f / "b.zip", "backup.json", n)),
        limits.BACKUP_LIST_BYTES + 1,
        "too large",
    ),
    *around("config, bytes", config(lambda n: SMALLEST.ljust(n, "\n")), limits.CONFIG_BYTES, "1 MiB"),
    past(
        "config, 80,000 unknown keys",
        config(lambda n: lines("k{} = 1\n", n) + SMALLEST),
        80_000,
        "not a setting",
    ),
    past("config, nested", config(lambda n: "a = " + "[" * n), DEEP, "nested too deeply"),
    past("config, an endless key", config(lambda n: "a." * n + "a = 1"), DEEP, "32 parts"),
    past("config, endless", on(load_config, lambda folder, _: folder / "/dev/zero"), 0, "1 MiB"),
    past("password, endless", on(read_password, lambda folder, _: folder / "/dev/zero"), 0, "1 MiB"),
    *around(
        "station name",
        config(lambda n: STATION.format("a" * n) + FOLDER),
        limits.STATION_NAME_CHARACTERS,
        "100 char",
    ),
    *around(
        "cameras",
        config(lambda n: STATION.format("a") + lines('[[source]]\nkind = "usb"\nname = "c{}"\n', n)),
        limits.CAMERAS,
        "16 cameras",
    ),
    *around(
        "recipes",
        config(lambda n: SMALLEST + lines('[[recipes]]\nname = "r{}"\n', n)),
        limits.RECIPES,
        "at most 1000",
    ),
    *around("stations", names(partial(lines, "s{}\n")), limits.FLEET_STATIONS, "10,000 stations"),
    *around("stations, bytes", names(lambda n: ("a\n" * n)[:n]), limits.CONFIG_BYTES, "1 MiB"),
    past("discover --groups 201", command("discover", "m.rsm", "in", "--groups"), limits.GROUPS + 1, "200"),
    past("bench --count 100001", command("bench", "--count"), limits.BENCH_PARTS + 1, "100000"),
]
