"""The hub paper's rungs on the steel splits, with ResNet-50's last layer in int8.

python -m tests.benchmarks.paper DATA_FOLDER CACHE_FOLDER
"""

import argparse
import hashlib
import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rimsight.inspection.decoding import load_picture
from rimsight.inspection.features import INPUT, FeatureExtractor
from rimsight.inspection.picture_files import pictures_under
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight.vision.levels import Levels
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.backbone import load_trunk
from rimsight_export.onnx_export import quantise, to_onnx
from rimsight_export.paper.figure_table import rung_tables, sweep_table
from rimsight_export.paper.rungs import Figures, Split, run_rungs, sweep_rho
from rimsight_export.presets import Preset

RESNET50 = Preset("resnet50.a1_in1k", 224, (32,), pooling="mean", even_exposure=False)
CALIBRATION_PICTURES = 64


def paper_rungs(data_folder, cache_folder):
    """{benchmark: {"printed" or "fitted": {rung: Figures}}}, averaged over the unseen sets."""
    return _averaged(run_rungs, data_folder, cache_folder)


def paper_sweep(data_folder, cache_folder):
    """{benchmark: {rho: Figures}}, averaged over the unseen sets."""
    return _averaged(sweep_rho, data_folder, cache_folder)


def _averaged(experiment, data_folder, cache_folder):
    steel = Path(data_folder, "steel")
    arrays = _cached_features(Path(data_folder), Path(cache_folder))
    table = read_attribute_table(steel / "attributes.csv")
    benchmarks = json.loads((steel / "splits.json").read_text())
    with threadpool_limits(1):  # the matrices are too small to share out
        return {
            name: _mean([experiment(_split(arrays, table, b["classes"], unseen)) for unseen in b["unseen"]])
            for name, b in benchmarks.items()
        }


def _split(arrays, table, classes, unseen):
    train = np.isin(arrays["train_labels"], [label for label in classes if label not in unseen])
    test = np.isin(arrays["test_labels"], classes)
    return Split(
        arrays["train"][train],
        arrays["train_labels"][train],
        arrays["test"][test],
        arrays["test_labels"][test],
        table,
    )


def _mean(results):
    if isinstance(results[0], Figures):
        return Figures(*np.mean([astuple(figures) for figures in results], axis=0).tolist())
    return {key: _mean([result[key] for result in results]) for key in results[0]}


def _cached_features(data_folder, cache_folder):
    parts = {part: read_class_folders(data_folder / "steel" / part) for part in ("train", "test")}
    key = hashlib.sha256(repr((RESNET50, CALIBRATION_PICTURES, parts)).encode()).hexdigest()[:12]
    cache = cache_folder / f"paper-features-{key}.npz"
    if not cache.exists():
        extract, arrays = _int8_extractor(data_folder / "tiles" / "train"), {}
        for part, classes in parts.items():
            arrays[part] = np.array([extract(_square(path)) for paths in classes.values() for path in paths])
            arrays[f"{part}_labels"] = np.array([label for label, paths in classes.items() for _ in paths])
        cache_folder.mkdir(parents=True, exist_ok=True)
        partial = cache.with_suffix(".partial.npz")
        np.savez(partial, **arrays)
        partial.replace(cache)
    with np.load(cache) as stored:
        return dict(stored)


def _int8_extractor(calibration_folder):
    """Calibrated on other pictures, so that nothing is fitted on a class that some split leaves unseen."""
    paths = pictures_under(calibration_folder)
    squares = [_square(paths[n]) for n in np.linspace(0, len(paths) - 1, CALIBRATION_PICTURES, dtype=int)]
    graph = to_onnx(load_trunk(RESNET50, None), torch.from_numpy(squares[0][np.newaxis]), INPUT)
    return FeatureExtractor(quantise(graph, squares), RESNET50.section(), threads=1)


def _square(path):
    return to_square_rgb(load_picture(path, Levels(), RESNET50.side).pixels, RESNET50.side)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path, help="holds steel/ and tiles/")
    parser.add_argument("cache_folder", type=Path, help="keeps the features between runs")
    folders = vars(parser.parse_args())
    rungs, sweeps = paper_rungs(**folders), paper_sweep(**folders)
    for name in rungs:
        print(f"== {name} ==\n{rung_tables(rungs[name])}\n\n{sweep_table(sweeps[name])}\n")
    print("Every column is a mean over the unseen sets. The attribute table is model-labelled.")
    print("The rungs with A adapt on the test pictures that are known to be unseen.")


if __name__ == "__main__":
    main()
