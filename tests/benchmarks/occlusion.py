"""Naming whole and partly hidden crops, with and without covariance features.

    python -m tests.benchmarks.occlusion DATA [--preset NAME] [--hidden SHARE] [--only train|test|regions]

DATA holds steel/, tiles/ and aluminium/. Features come from the product's int8 graph, and the recogniser is
fitted on whole crops, as `train` does. `train` holds out a quarter of steel/train in turn; `regions` does
the same with the true boxes of the other two sets' train/. Hidden parts are painted black.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from rimsight.inspection.decoding import load_picture
from rimsight.inspection.detector import _CROP_SIDE
from rimsight.inspection.features import FeatureExtractor
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.extraction import Sample, as_examples, measure, samples_of_classes
from rimsight.learning.gallery_fit import FOLDS, assign_folds
from rimsight.learning.recogniser_fit import fit_recogniser
from rimsight.vision import crop_covariance
from rimsight.vision.levels import Levels
from rimsight.vision.regions import crop_around
from rimsight_export.backbone import load_trunk
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.graphs import export_backbone
from rimsight_export.presets import DEFAULT_PRESET, PRESETS
from tests.support.hiding import blobs, rectangle

HIDERS = {"whole": None, "a rectangle": rectangle, "irregular": blobs}
KINDS = {"backbone": slice(-crop_covariance.LENGTH), "with covariance": slice(None)}
CALIBRATION_PICTURES = 64


def steel_crops(folder):
    samples = samples_of_classes(folder, read_class_folders(folder))
    return [(sample, load_picture(sample.path, Levels()).pixels) for sample in samples]


def region_crops(folder):
    """A tile's exposures share a prefix, and are held out together."""
    masks = folder / "ground_truth"
    crops = []
    for frame in read_frames(folder / "train", masks if masks.exists() else None):
        part = f"{frame.label} {frame.path.name.split('_')[0]}" if masks.exists() else frame.name
        pixels = load_picture(frame.path, Levels()).pixels
        for region in frame.regions:
            sample = Sample(frame.path, frame.name, region.label, part)
            crops.append((sample, crop_around(pixels, region.box, _CROP_SIDE)))
    return crops


def read(crops, extractor, share):
    """For each way of hiding, the examples and their masks."""
    extractors, found = {"int8": extractor}, {}
    for name, hide in HIDERS.items():
        measured, masks = [], []
        for number, (sample, pixels) in enumerate(crops):
            visible = hide and hide(pixels.shape, share, np.random.default_rng(number))
            painted = (pixels.T * visible.T).T if hide else pixels
            measured.append((sample, measure((painted, visible), extractors)))
            masks.append(visible)
        found[name] = as_examples(measured, extractors)["int8"], masks
    return found


def answers(taught, asked, rows, columns):
    """For each way of hiding and each row: right with no gate, right with it, and `unknown`."""
    recogniser = fit_recogniser(replace(taught, features=taught.features[:, columns].copy()), None).recogniser

    def answer(features, visible, label):
        nearest = recogniser.gallery.distances(features, len(recogniser.labels))[0].argmin()
        naming = recogniser.name(features, visible)
        return recogniser.labels[nearest] == label, naming.label == label, naming.basis == "unknown"

    return np.array(
        [
            [answer(examples.features[row, columns], masks[row], examples.labels[row]) for row in rows]
            for examples, masks in asked.values()
        ]
    )


def print_row(title, shares):
    print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def print_answers(title, kind, outcomes):
    for figure, shares in zip(("closed set", "named rightly", "unknown"), outcomes.mean(1).T, strict=True):
        print_row(f"{title}, {kind}: {figure}", shares)


def cross_validate(title, found):
    whole = found["whole"][0]
    classes, groups = (np.unique(each, return_inverse=True)[1] for each in (whole.labels, whole.groups))
    folds = assign_folds(whole.features[:, KINDS["backbone"]], classes, groups)
    for kind, columns in KINDS.items():
        outcomes = [
            answers(whole[folds != fold], found, np.flatnonzero(folds == fold), columns)
            for fold in range(FOLDS)
        ]
        print_answers(title, kind, np.hstack(outcomes))


def report_test(taught, asked):
    labels = asked["whole"][0].labels
    for kind, columns in KINDS.items():
        print_answers("steel/test", kind, answers(taught, asked, range(len(labels)), columns))
        removed = [
            answers(taught[taught.labels != label], asked, np.flatnonzero(labels == label), columns).mean(1)
            for label in np.unique(labels)
        ]
        print_row(f"steel/test, {kind}: unknown, of a removed class", np.mean(removed, axis=0)[:, -1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    parser.add_argument("--hidden", type=float, default=0.3)
    parser.add_argument("--only", choices=("train", "test", "regions"))
    arguments = parser.parse_args()
    data, share, only = arguments.data, arguments.hidden, arguments.only
    preset = replace(PRESETS[arguments.preset], covariance=True)

    def extractor_for(crops, preset):
        pictures = [pixels for _, pixels in crops[:: -(-len(crops) // CALIBRATION_PICTURES)]]
        graph = export_backbone(load_trunk(preset, None), preset, pictures, seed=0)["int8"]
        return FeatureExtractor(graph, preset.section(), threads=1)

    print(f"| {share:.0%} hidden | {' | '.join(HIDERS)} |\n|---{'|---' * len(HIDERS)}|")
    if only != "regions":
        crops = steel_crops(data / "steel/train")
        extractor = extractor_for(crops, preset)
        train = read(crops, extractor, share)
        if only != "test":
            cross_validate("steel/train", train)
        if only != "train":
            report_test(train["whole"][0], read(steel_crops(data / "steel/test"), extractor, share))
    for name in ("tiles", "aluminium") if only in (None, "regions") else ():
        crops = region_crops(data / name)
        extractor = extractor_for(crops, replace(preset, pooling="centred"))
        cross_validate(f"{name}/train", read(crops, extractor, share))


if __name__ == "__main__":
    main()
