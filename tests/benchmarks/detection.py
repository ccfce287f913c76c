"""Whole frames: the tiles with each kind of label, with each type left out, and the aluminium parts.

    python -m tests.benchmarks.detection DATA [--cache DIR] [--only RUN...]

Every model is trained by `rimsight train` with its defaults, kept in the cache, and run in int8 on test/.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from rimsight import Inspector
from rimsight.learning.extraction import on_all_cores
from rimsight_export.evaluation.acceptance.figures import acceptance
from rimsight_export.frames.annotations.dataset import read_frames
from tests.benchmarks.timing import DEFAULT_CACHE, trained

TYPES = ("blowhole", "break", "crack", "fray", "uneven")


def tiles_model(tiles, cache, name, classes, *options):
    with tempfile.TemporaryDirectory() as data:
        for label in ("good", *classes):
            Path(data, label).symlink_to((tiles / "train" / label).resolve())
        return trained(cache / f"{name}.rsm", "train", data, *options)


def masks_model(tiles, cache, name="masks", classes=TYPES):
    options = "--masks", tiles / "ground_truth", "--attributes", tiles / "attributes.csv"
    return tiles_model(tiles, cache, name, classes, *options)


def figures(model, frames):
    inspector = Inspector.load(model, "cpu", threads=1)
    assert inspector.precision == "int8"
    return acceptance(frames, on_all_cores(lambda frame: inspector.inspect(frame.path), frames, "Inspecting"))


def percent(share):
    return "-" if share is None else f"{share.value:.1%}"


def report(name, found):
    print(
        f"{name}: AUROC {found.roc.auroc:.3f}, "
        f"caught at 5% false rejects {found.roc.caught_at_5_percent:.1%}. "
        f"At the default threshold: false rejects {percent(found.false_rejects)}, "
        f"escapes {percent(found.escapes)}, "
        f"located {percent(found.located)}, named {percent(found.named)}, {len(found.errors)} errors",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    runs = ("masks", "folders", "good", "left-out", "aluminium")
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    arguments = parser.parse_args()
    tiles, aluminium, cache = arguments.data / "tiles", arguments.data / "aluminium", arguments.cache
    test = read_frames(tiles / "test", tiles / "ground_truth")
    if "masks" in arguments.only:
        report("masks", figures(masks_model(tiles, cache), test))
    for name, classes in (("folders", TYPES), ("good", ())):
        if name in arguments.only:
            report(name, figures(tiles_model(tiles, cache, name, classes), test))
    if "aluminium" in arguments.only:
        model = trained(cache / "aluminium.rsm", "train", aluminium / "train")
        for label, found in figures(model, read_frames(aluminium / "test", None)).regions.items():
            print(f"aluminium {label}: precision {percent(found.precision)}, recall {percent(found.recall)}")
    if "left-out" in arguments.only:
        caught = []
        for label in TYPES:
            model = masks_model(tiles, cache, f"without-{label}", set(TYPES) - {label})
            found = figures(model, [frame for frame in test if frame.label in ("good", label)])
            report(f"without {label}", found)
            caught.append(found.roc.caught_at_5_percent)
        print(f"left out: {np.mean(caught):.1%} caught on average. The attribute table is model-labelled.")


if __name__ == "__main__":
    main()
