"""What a recogniser is fitted on: graphs, examples and, for whole frames, the detector that finds them."""

from dataclasses import dataclass, replace

import numpy as np

from rimsight.inspection.features import FeatureExtractor
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import Extractors, Sample, View, extract, whole_picture
from rimsight.learning.knowledge import without_repeats
from rimsight.learning.reading import strongest_defect
from rimsight.model.manifest import Precision
from rimsight.vision.arrays import Pixels
from rimsight.vision.levels import Levels
from rimsight_export.backbone import Trunk, load_trunk
from rimsight_export.frames.detector_training import DetectorFit, train_detector
from rimsight_export.frames.labelled import LabelledFrame
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.region_examples import region_examples
from rimsight_export.frames.trunk import STRIDES
from rimsight_export.graphs import export_backbone
from rimsight_export.presets import Preset
from rimsight_export.probes import calibration_squares
from rimsight_export.training_options import TrainOptions

_CALIBRATION_PICTURES = 64


@dataclass(frozen=True)
class Material:
    graphs: dict[Precision, bytes]
    extractors: Extractors
    examples: dict[Precision, Examples]
    view: View
    detection: DetectorFit | None = None


def crop_material(
    options: TrainOptions, trunk: Trunk, preset: Preset, levels: Levels, samples: list[Sample]
) -> Material:
    squares = calibration_squares([s.path for s in samples], _CALIBRATION_PICTURES, levels, preset.side)
    graphs = export_backbone(trunk, preset, squares, options.seed)
    extractors = _extractors(graphs, preset)
    view = whole_picture(levels, extractors["int8"])
    examples = {p: without_repeats(found) for p, found in extract(samples, extractors, view).items()}
    return Material(graphs, extractors, examples, view)


def frame_material(
    options: TrainOptions,
    trunk: Trunk,
    preset: Preset,
    levels: Levels,
    frames: list[LabelledFrame],
    golden: Pixels,
) -> Material:
    frame_trunk = load_trunk(replace(preset, strides=STRIDES), options.weights)
    detection = train_detector(
        frames, levels, frame_trunk, golden, options.false_rejects, options.steps, options.seed
    )
    source, rng = PatchSource(detection.frames), np.random.default_rng(options.seed)
    patches = [source.draw(rng).pixels for _ in range(_CALIBRATION_PICTURES)]
    graphs = export_backbone(trunk, preset, patches, options.seed)
    extractors = _extractors(graphs, preset)
    examples = region_examples(detection, extractors, levels, options.seed)
    view = strongest_defect(detection.by_precision["int8"].detector, levels)
    return Material(graphs, extractors, examples, view, detection)


def _extractors(graphs: dict[Precision, bytes], preset: Preset) -> Extractors:
    return {
        precision: FeatureExtractor(graph, preset.section(), threads=1) for precision, graph in graphs.items()
    }
