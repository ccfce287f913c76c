"""Training, teaching and evaluating, by the number of classes and of pictures."""

import csv
import shutil

import cv2
import numpy as np

from rimsight.inspection.picture_files import pictures_under
from tests.benchmarks.speed.interfaces import costs, transposed
from tests.benchmarks.speed.material import as_jpeg, linked
from tests.benchmarks.timing import seconds_to_run

_WORDS = ("dark", "bright", "faint", "streak", "blob", "granular", "large", "small", "dense", "sparse")
_PER_CLASS = 12


def _texture(label, rng):
    """Synthetic: each class is three gratings of its own, at any phase."""
    waves = np.random.default_rng(label).normal(0, 0.35, (3, 2))
    phases = np.tensordot(waves, np.mgrid[:128, :128], 1) + rng.uniform(0, 2 * np.pi, (3, 1, 1))
    return np.clip(128 + 25 * np.sin(phases).sum(axis=0) + rng.normal(0, 12, (128, 128)), 0, 255).astype("u1")


def _write_textures(folder, labels, count, rng):
    for label in labels:
        (folder / f"c{label}").mkdir(parents=True)
        for number in range(count):
            (folder / f"c{label}/{number}.jpg").write_bytes(as_jpeg(_texture(label, rng)))
    return folder


def _write_table(path, count):
    rows = [[f"c{label}", *f"{(label + 1) * 397 % 1024:010b}"] for label in range(count)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["defect", *_WORDS], *rows])
    return path


def classes(_, scratch, report):
    columns, rng = {}, np.random.default_rng(0)
    for count in (10, 100, 500):
        folder, seen = scratch / str(count), range(count * 9 // 10)
        model, out = folder / "model.rsm", ("--out", folder / "taught.rsm")
        train, test = (_write_textures(folder / n, seen, c, rng) for n, c in (("a", _PER_CLASS), ("b", 2)))
        table, longer = (_write_table(folder / f"{rows}.csv", rows) for rows in (count, count + 1))
        examples = _write_textures(folder / "examples", [count - 1], 5, rng)
        columns[count] = {
            "train, s": seconds_to_run("train", train, "--attributes", table, "--out", model),
            "teach a row, s": seconds_to_run("teach", model, "--attributes", longer, *out),
            "teach 5 pictures, s": seconds_to_run("teach", model, "--examples", examples, *out),
            "evaluate, s": seconds_to_run("evaluate", model, test, "--report", folder / "report.html"),
            **costs(model, [as_jpeg(_texture(label, rng)) for label in range(count)]),
        }
    rows = transposed(columns)
    report.table("Synthetic classes, a tenth of them only described", rows)
    report.linear("By classes", rows)


def _multiplied(data, folder, times):
    """Each further copy is a shifted, noisy one, or training would drop it as a repeat."""
    shutil.copytree(data, folder)
    rng = np.random.default_rng(0)
    for path in pictures_under(folder):
        pixels = cv2.imread(str(path))
        for number in range(1, times):
            copy = np.roll(pixels, rng.integers(-20, 20, 2), (0, 1)) + rng.integers(-4, 5, pixels.shape)
            path.with_name(f"{path.stem}-{number}.jpg").write_bytes(as_jpeg(copy.clip(0, 255).astype("u1")))
    return folder


def _crop_commands(steel, folder, times):
    train, pool = (_multiplied(steel / name, folder / name, times) for name in ("train", "pool"))
    model, out = folder / "model.rsm", ("--out", folder / "taught.rsm")
    examples = folder / "examples/new_type"
    examples.mkdir(parents=True)
    for number in range(5):
        (examples / f"{number}.jpg").write_bytes(as_jpeg(_texture(0, np.random.default_rng(number))))
    return {
        "train": seconds_to_run("train", train, "--attributes", steel / "attributes.csv", "--out", model),
        "teach 5 pictures": seconds_to_run("teach", model, "--examples", examples.parent, *out),
        "teach --unlabelled": seconds_to_run("teach", model, "--unlabelled", pool, *out),
        "discover": seconds_to_run("discover", model, pool, "--out", folder / "discovered"),
        "evaluate": seconds_to_run("evaluate", model, pool, "--report", folder / "report.html"),
    }


def _frame_commands(tiles, folder, step):
    train, test = (linked(tiles / name, folder / name, np.s_[::step]) for name in ("train", "test"))
    model, masks = folder / "frames.rsm", ("--masks", tiles / "ground_truth")
    return {
        "train on frames, 200 steps": seconds_to_run("train", train, *masks, "--steps", 200, "--out", model),
        "evaluate frames": seconds_to_run(
            "evaluate", model, test, *masks, "--report", folder / "frames.html"
        ),
    }


def _tag_commands(corel, folder, step):
    header, *lines = (corel / "train.csv").read_text().splitlines()
    (folder / "tags.csv").write_text("\n".join([header, *(f"{corel}/{line}" for line in lines[::step])]))
    return {"train-tags": seconds_to_run("train-tags", folder / "tags.csv", "--out", folder / "tags.rsm")}


def pictures(material, scratch, report):
    """Steel once and ten times; a tenth and all of the tiles and of Corel5K."""
    rows = transposed(
        {
            times: _crop_commands(material.data / "steel", scratch / str(times), times)
            | _frame_commands(material.data / "tiles", scratch / f"tiles-{times}", 10 // times)
            | _tag_commands(material.data / "corel5k", scratch, 10 // times)
            for times in (1, 10)
        }
    )
    report.table("Seconds, by times the pictures", rows)
    report.linear("By pictures", rows)
    report.at_most("train on steel, seconds", rows["train"][1], 60)
    report.at_most("teach 5 pictures, seconds", rows["teach 5 pictures"][1], 5)
