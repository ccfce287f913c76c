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
from rimsight.learning.extraction import Extractors, Sample, extract, samples_of_classes, unlabelled_samples
from rimsight.learning.knowledge import check_labels, without_repeats
from rimsight.learning.names import GOOD
from rimsight.model import layout
from rimsight.model.archive import check_writable, write_model
from rimsight.model.manifest import Backbone, Manifest, Method, Precision
from rimsight.model.records import to_members
from rimsight.progress import say
from rimsight.vision.levels import Levels
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.backbone import load_trunk
from rimsight_export.describing.sketches import SIDE, draw_sketches
from rimsight_export.graphs import export_backbone
from rimsight_export.heads import Heads, default_heads, learn_traits, paper_heads
from rimsight_export.presets import DEFAULT_PRESET, PRESETS, PresetName
from rimsight_export.survey import survey

INT8_MAY_COST = 0.01
_CALIBRATION_PICTURES = 64
_GOLDEN_PICTURES = 3


@dataclass(frozen=True)
class TrainOptions:
    data: Path
    out: Path
    attributes: Path | None = None
    unlabelled: Path | None = None
    preset: PresetName = DEFAULT_PRESET
    method: Method = "default"
    backbone: str | None = None
    weights: Path | None = None
    name: str | None = None
    version: int = 1
    seed: int = 0


def train_model(options: TrainOptions) -> None:
    check_writable(options.out)
    samples, table = _read_data(options)
    unlabelled = unlabelled_samples(options.unlabelled) if options.unlabelled else None
    preset = PRESETS[options.preset]
    preset = replace(preset, backbone=options.backbone or preset.backbone)
    trunk = load_trunk(preset, options.weights)
    samples, levels = survey(samples)

    calibration = samples[:: -(-len(samples) // _CALIBRATION_PICTURES)]
    squares = [to_square_rgb(load_picture(sample.path, levels).pixels, preset.side) for sample in calibration]
    graphs = export_backbone(trunk, preset, squares, options.seed)
    extractors = {p: FeatureExtractor(graph, preset.pooling, threads=1) for p, graph in graphs.items()}
    heads = _fit_heads(options, preset.sketches, extractors, levels, samples, unlabelled, table)
    precisions = choose_precisions(heads["int8"].accuracy, heads["float"].accuracy)

    golden = np.stack(
        [to_square_rgb(p, SIDE) for p in draw_sketches(_GOLDEN_PICTURES, options.seed).pictures]
    )
    members = {}
    for precision in precisions:
        members[layout.backbone(precision)] = graphs[precision]
        members |= to_members(layout.golden(precision), Golden.record(extractors[precision], golden))
        members |= heads[precision].members
    manifest = Manifest(
        name=options.name or _name_after(options.data.resolve()),
        version=options.version,
        method=options.method,
        backbone=Backbone(name=preset.backbone, pooling=preset.pooling),
        levels=levels,
        precisions=precisions,
    )
    write_model(options.out, manifest, members)
    for note in heads["int8"].notes:
        say(note)
    say(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.0f} MB).")


def _name_after(data: Path) -> str:
    return printable((data.parent if data.name == "train" else data).name)


def _read_data(options: TrainOptions) -> tuple[list[Sample], AttributeTable | None]:
    classes = read_class_folders(options.data)
    if GOOD in classes:
        raise DataError(
            f"{options.data} has a {GOOD}/ folder, but only defect crops can be trained on. Remove it."
        )
    table = read_attribute_table(options.attributes) if options.attributes else None
    if table is not None:
        require_rows(classes, table)
    elif options.method == "paper" or options.unlabelled:
        needing = "--method paper" if options.method == "paper" else "--unlabelled"
        raise DataError(f"{needing} needs an attribute table. Pass one with --attributes.")
    check_labels({*classes, *(table.classes if table else ())})
    return samples_of_classes(options.data, classes), table


def _fit_heads(
    options: TrainOptions,
    sketch_count: int,
    extractors: Extractors,
    levels: Levels,
    samples: list[Sample],
    unlabelled: list[Sample] | None,
    table: AttributeTable | None,
) -> dict[Precision, Heads]:
    examples = {p: without_repeats(found) for p, found in extract(samples, extractors, levels).items()}
    stream = extract(unlabelled, extractors, levels, "Reading unlabelled") if unlabelled else {}
    if table is None:
        return {p: default_heads(p, examples[p], None, None, explain=False) for p in extractors}
    if options.method == "paper":
        return {p: paper_heads(p, examples[p], stream.get(p), table, options.seed) for p in extractors}
    sketches = draw_sketches(sketch_count, options.seed)
    return {
        p: default_heads(
            p, examples[p], stream.get(p), (table, learn_traits(e, sketches, p)), explain=p == "int8"
        )
        for p, e in extractors.items()
    }


def choose_precisions(int8_accuracy: float, float_accuracy: float) -> tuple[Precision, ...]:
    say(f"Cross-validated accuracy on seen classes: int8 {int8_accuracy:.1%}, float {float_accuracy:.1%}.")
    if round(float_accuracy - int8_accuracy, 9) > INT8_MAY_COST:
        say("int8 costs more than a point of accuracy, so this model runs in float, which is slower.")
        return ("float",)
    return ("int8", "float")
