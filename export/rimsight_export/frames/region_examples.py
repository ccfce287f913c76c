"""Crops for the recogniser of a frame model, cut as inspection will cut them."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from rimsight.inspection.decoding import Picture, load_picture
from rimsight.inspection.detector import Detector
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import (
    Extractors,
    Measured,
    Sample,
    Shown,
    around_box,
    as_examples,
    measure,
    on_all_cores,
)
from rimsight.model.manifest import Precision
from rimsight.vision.arrays import Floats
from rimsight.vision.levels import Levels
from rimsight.vision.naming import UNKNOWN
from rimsight.vision.regions import Box, find_regions
from rimsight_export.describing.region_sketches import draw_region_sketches
from rimsight_export.describing.sketches import Sketches
from rimsight_export.frames.boxes import area, shared_area
from rimsight_export.frames.detector_training import DetectorFit
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.prepared import PreparedFrame
from rimsight_export.randomness import between

_PER_CLASS = 300
_MOST_VIEWS = 8
_MOST_FOUND = 12
_LEAST_PARTS = 3  # of some class, for the recogniser to learn how a defect varies
_STAND_INS = 120
_USUAL_LENGTH = 40  # pixels at the detector's scale, where no real defect says


def region_examples(
    fit: DetectorFit, extractors: Extractors, levels: Levels, seed: int
) -> dict[Precision, Examples]:
    detector = fit.by_precision["int8"].detector
    frames, maps = fit.defective, fit.defect_maps("int8")
    counts = Counter(label for frame in frames for label, _ in _true_boxes(frame))

    def of_frame(number: int) -> list[tuple[Sample, Measured]]:
        frame, rng = frames[number], np.random.default_rng([seed, number])
        picture, part = (
            load_picture(frame.source.path, levels),
            f"part {fit.split.part_of[frame.source.name]}",
        )
        return [
            (Sample(frame.source.path, frame.source.name, label, part), measure(crop, extractors))
            for label, box in _labelled_boxes(frame, maps[number][0], detector)
            for crop in _views(detector, picture, box, _PER_CLASS / 2 / counts[label], rng)
        ]

    measured = [
        each for found in on_all_cores(of_frame, range(len(frames)), "Reading defects") for each in found
    ]
    parts = Counter(label for label, _ in {(sample.label, sample.group) for sample, _ in measured})
    if max(parts.values(), default=0) < _LEAST_PARTS:
        measured += _stand_ins(fit, detector, extractors, seed)
    # Two labels on one place would otherwise be one picture in two classes.
    distinct = {digest: (sample, (digest, features)) for sample, (digest, features) in measured}
    return as_examples(list(distinct.values()), extractors)


def region_sketches(fit: DetectorFit, levels: Levels, count: int, seed: int) -> Sketches:
    detector = fit.by_precision["int8"].detector
    lengths = [max(box[2:]) for frame in fit.defective for _, box in _true_boxes(frame)]
    usual = float(np.median(lengths)) if lengths else _USUAL_LENGTH / detector.settings.scale
    surfaces = [frame.source.path for frame in _surfaces(fit)]
    return draw_region_sketches(surfaces, levels, detector, usual, count, seed)


def _surfaces(fit: DetectorFit) -> list[PreparedFrame]:
    return [frame for frame in fit.frames if frame.source.good] or fit.frames


def _true_boxes(frame: PreparedFrame) -> list[tuple[str, Box]]:
    if frame.source.regions or frame.mask is None:
        return [(region.label, region.box) for region in frame.source.regions]
    stretch = np.tile(np.divide(frame.size, frame.mask.shape[::-1]), 2)
    return [(frame.source.label, tuple((cv2.boundingRect(frame.mask) * stretch).astype(int).tolist()))]


def _labelled_boxes(frame: PreparedFrame, heat: Floats, detector: Detector) -> Iterator[tuple[str, Box]]:
    """The true boxes, and the detector's own: it often finds only a part of a large defect."""
    truths = _true_boxes(frame)
    yield from truths
    if truths:
        for region in find_regions(heat, min(detector.thresholds.logit, 1), frame.size, _MOST_FOUND)[0]:
            label, box = max(truths, key=lambda truth: shared_area(region.box, truth[1]) / area(truth[1]))
            if shared_area(region.box, box) > 0.3 * min(area(region.box), area(box)):
                yield label, region.box


def _views(detector: Detector, picture: Picture, box: Box, wanted: float, rng: Generator) -> Iterator[Shown]:
    """`wanted` on average: the box as it is, then mirrored, shifted and resized."""
    for number in range(min(int(wanted + rng.random()), _MOST_VIEWS)):
        if number == 0:
            yield around_box(detector, picture, box)
            continue
        size = np.array(box[2:]) * between(rng, 0.75, 1.35)
        corner = np.array(box[:2]) + (np.array(box[2:]) - size) / 2 + rng.normal(0, 0.1, 2) * size
        moved = tuple(np.append(corner, size).round().astype(int).tolist())
        crop, visible = around_box(detector, picture, moved)
        mirror = np.s_[:: rng.choice([1, -1]), :: rng.choice([1, -1])]
        yield crop[mirror].copy(), None if visible is None else visible[mirror].copy()


def _stand_ins(
    fit: DetectorFit, detector: Detector, extractors: Extractors, seed: int
) -> list[tuple[Sample, Measured]]:
    """Synthetic defects as examples of `unknown`: a background against which rows and lessons are judged."""
    frames = _surfaces(fit)
    source, rng = PatchSource(frames), np.random.default_rng(seed)
    measured = []
    for patch in (source.draw(rng, "synthetic") for _ in range(_STAND_INS)):
        size = round(len(patch.pixels) / detector.settings.scale)
        picture = Picture(np.asarray(cv2.resize(patch.pixels, (size, size))), size, size)
        x, y, width, height = cv2.boundingRect(
            (cv2.resize(patch.target, (size, size)) > 0.2).astype(np.uint8)
        )
        crop = around_box(detector, picture, (x, y, width, height))
        measured.append(
            (Sample(frames[0].source.path, "a synthetic defect", UNKNOWN), measure(crop, extractors))
        )
    return measured
