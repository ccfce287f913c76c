"""`rimsight train`, from folders to a model file."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rimsight.errors import DataError
from rimsight.inspection.decoding import load_picture
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.golden import Golden
from rimsight.inspection.result import printable
from rimsight.learning.attribute_table import AttributeTable, read_attribute_table
from rimsight.learning.class_folders import read_class_folders, require_rows
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import (
    Extractors,
    Sample,
    View,
    extract,
    samples_of_classes,
    unlabelled_samples,
    whole_picture,
)
from rimsight.learning.knowledge import check_labels, without_repeats
from rimsight.learning.reading import strongest_defect
from rimsight.model import layout
from rimsight.model.archive import check_writable, write_model
from rimsight.model.manifest import Manifest, Precision
from rimsight.model.records import to_members
from rimsight.model.trained_frames import TrainedFrames
from rimsight.progress import say
from rimsight.vision.arrays import Pixels
from rimsight.vision.levels import Levels
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.backbone import Trunk, load_trunk
from rimsight_export.describing.sketches import SIDE, draw_sketches
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.frames.detector_training import (
    DetectorFit,
    check_frames,
    escape_notes,
    synthetic_auroc,
    threshold_note,
    train_detector,
)
from rimsight_export.frames.labelled import LabelledFrame
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.region_examples import region_examples, region_sketches
from rimsight_export.frames.trunk import STRIDES
from rimsight_export.graphs import export_backbone
from rimsight_export.heads import Heads, default_heads, learn_words, paper_heads
from rimsight_export.presets import PRESETS, Preset
from rimsight_export.survey import survey
from rimsight_export.training_options import TrainOptions

INT8_MAY_COST = 0.01
_CALIBRATION_PICTURES = 64
_GOLDEN_PICTURES = 3


@dataclass(frozen=True)
class _Material:
    """What the recogniser is fitted on; and for whole frames, the detector that finds it."""

    graphs: dict[Precision, bytes]
    extractors: Extractors
    examples: dict[Precision, Examples]
    view: View
    detection: DetectorFit | None = None


def train_model(options: TrainOptions) -> None:
    check_writable(options.out)
    frames = read_frames(options.data, options.masks)
    samples, table = _read_labels(options, frames)
    unlabelled = unlabelled_samples(options.unlabelled) if options.unlabelled else None
    preset = PRESETS[options.preset]
    preset = replace(preset, backbone=options.backbone or preset.backbone)
    if frames is not None and preset.pooling == "moments":
        preset = replace(preset, pooling="centred")
    if options.method == "paper":
        preset = replace(preset, covariance=False)
    trunk = load_trunk(preset, options.weights)
    samples, levels = survey(samples)
    golden = np.stack(
        [to_square_rgb(p, SIDE) for p in draw_sketches(_GOLDEN_PICTURES, options.seed).pictures]
    )

    if frames is None:
        material = _from_crops(options, trunk, preset, levels, samples)
    else:
        readable = {sample.path for sample in samples}
        material = _from_frames(
            options, trunk, preset, levels, [f for f in frames if f.path in readable], golden
        )
    heads = _fit_heads(options, preset, levels, material, unlabelled, table)
    detection = material.detection
    if detection is None:
        precisions = choose_precisions(
            heads["int8"].accuracy, heads["float"].accuracy, "Accuracy on seen classes"
        )
    else:
        precisions = choose_precisions(
            *synthetic_auroc(detection, options.seed), "AUROC on synthetic defects"
        )

    members = {}
    for precision in precisions:
        members[layout.backbone(precision)] = material.graphs[precision]
        members |= to_members(layout.golden(precision), Golden.record(material.extractors[precision], golden))
        members |= heads[precision].members
        members |= detection.by_precision[precision].members if detection else {}
    if detection:
        members |= to_members(layout.TRAINED_FRAMES, TrainedFrames(tuple(f.digest for f in detection.frames)))
        for note in (
            *escape_notes(detection, precisions[0]),
            threshold_note(detection.split, options.false_rejects),
        ):
            say(note)
    manifest = Manifest(
        name=options.name or _name_after(options.data.resolve()),
        version=options.version,
        method=options.method,
        backbone=preset.section(),
        levels=levels,
        detector=detection.by_precision["int8"].detector.settings if detection else None,
        precisions=precisions,
    )
    write_model(options.out, manifest, members)
    for note in heads["int8"].notes:
        say(note)
    say(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.0f} MB).")


def _name_after(data: Path) -> str:
    return printable((data.parent if data.name == "train" else data).name)


def _read_labels(
    options: TrainOptions, frames: list[LabelledFrame] | None
) -> tuple[list[Sample], AttributeTable | None]:
    if frames is None:
        samples = samples_of_classes(options.data, read_class_folders(options.data))
    else:
        check_frames(frames, options.method)
        samples = [Sample(frame.path, frame.name, frame.label) for frame in frames]
    labels = {sample.label for sample in samples} | {r.label for frame in frames or () for r in frame.regions}
    table = read_attribute_table(options.attributes) if options.attributes else None
    if table is not None:
        require_rows(labels, table)
    elif options.method == "paper" or options.unlabelled:
        needing = "--method paper" if options.method == "paper" else "--unlabelled"
        raise DataError(f"{needing} needs an attribute table. Pass one with --attributes.")
    check_labels({*labels, *(table.classes if table else ())})
    return samples, table


def _extractors(graphs: dict[Precision, bytes], preset: Preset) -> Extractors:
    return {
        precision: FeatureExtractor(graph, preset.section(), threads=1) for precision, graph in graphs.items()
    }


def _from_crops(
    options: TrainOptions, trunk: Trunk, preset: Preset, levels: Levels, samples: list[Sample]
) -> _Material:
    calibration = samples[:: -(-len(samples) // _CALIBRATION_PICTURES)]
    squares = [to_square_rgb(load_picture(sample.path, levels).pixels, preset.side) for sample in calibration]
    graphs = export_backbone(trunk, preset, squares, options.seed)
    extractors = _extractors(graphs, preset)
    view = whole_picture(levels, extractors["int8"])
    examples = {p: without_repeats(found) for p, found in extract(samples, extractors, view).items()}
    return _Material(graphs, extractors, examples, view)


def _from_frames(
    options: TrainOptions,
    trunk: Trunk,
    preset: Preset,
    levels: Levels,
    frames: list[LabelledFrame],
    golden: Pixels,
) -> _Material:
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
    return _Material(graphs, extractors, examples, view, detection)


def _fit_heads(
    options: TrainOptions,
    preset: Preset,
    levels: Levels,
    material: _Material,
    unlabelled: list[Sample] | None,
    table: AttributeTable | None,
) -> dict[Precision, Heads]:
    examples, extractors = material.examples, material.extractors
    stream = extract(unlabelled, extractors, material.view, "Reading unlabelled") if unlabelled else {}
    if table is None:
        return {p: default_heads(p, examples[p], None, None, explain=False) for p in extractors}
    if options.method == "paper":
        return {p: paper_heads(p, examples[p], stream.get(p), table, options.seed) for p in extractors}
    if detection := material.detection:
        sketches = region_sketches(detection, levels, preset.sketches, options.seed)
    else:
        sketches = draw_sketches(preset.sketches, options.seed)
    return {
        p: default_heads(
            p,
            examples[p],
            stream.get(p),
            (table, learn_words(e, sketches, p, of_regions=bool(detection))),
            explain=p == "int8",
        )
        for p, e in extractors.items()
    }


def choose_precisions(int8_accuracy: float, float_accuracy: float, measure: str) -> tuple[Precision, ...]:
    say(f"{measure}, held out: int8 {int8_accuracy:.1%}, float {float_accuracy:.1%}.")
    if round(float_accuracy - int8_accuracy, 9) > INT8_MAY_COST:
        say("int8 costs more than a point of accuracy, so this model runs in float, which is slower.")
        return ("float",)
    return ("int8", "float")
