"""`rimsight train`, from folders to a model file."""

from dataclasses import replace
from pathlib import Path

from rimsight.errors import DataError
from rimsight.inspection.golden import Golden
from rimsight.inspection.parallel import side_by_side
from rimsight.inspection.result import printable
from rimsight.learning.attribute_table import AttributeTable, read_attribute_table
from rimsight.learning.class_folders import read_class_folders, require_rows
from rimsight.learning.extraction import Sample, extract, samples_of_classes, unlabelled_samples
from rimsight.learning.knowledge import check_labels
from rimsight.model import layout
from rimsight.model.archive import check_writable, write_model
from rimsight.model.manifest import Manifest, Precision
from rimsight.model.records import to_members
from rimsight.model.trained_frames import TrainedFrames
from rimsight.progress import say
from rimsight.vision.levels import Levels
from rimsight_export.backbone import load_trunk
from rimsight_export.describing.sketches import draw_sketches
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.frames.assessment import escape_notes, synthetic_auroc, threshold_note
from rimsight_export.frames.detector_training import check_frames
from rimsight_export.frames.labelled import LabelledFrame
from rimsight_export.frames.region_examples import region_sketches
from rimsight_export.heads import Heads, default_heads, learn_words, paper_heads
from rimsight_export.material import Material, crop_material, frame_material
from rimsight_export.precisions import choose_precisions
from rimsight_export.presets import PRESETS, Preset
from rimsight_export.probes import golden_pictures
from rimsight_export.survey import survey
from rimsight_export.training_options import TrainOptions

_GOLDEN_PICTURES = 3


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
    golden = golden_pictures(_GOLDEN_PICTURES, options.seed)

    if frames is None:
        material = crop_material(options, trunk, preset, levels, samples)
    else:
        readable = {sample.path for sample in samples}
        material = frame_material(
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


def _fit_heads(
    options: TrainOptions,
    preset: Preset,
    levels: Levels,
    material: Material,
    unlabelled: list[Sample] | None,
    table: AttributeTable | None,
) -> dict[Precision, Heads]:
    examples, extractors = material.examples, material.extractors
    stream = extract(unlabelled, extractors, material.view, "Reading unlabelled") if unlabelled else {}
    if table is None:
        return side_by_side(lambda p: default_heads(p, examples[p], None, None, explain=False), extractors)
    if options.method == "paper":
        return {p: paper_heads(p, examples[p], stream.get(p), table, options.seed) for p in extractors}
    if detection := material.detection:
        sketches = region_sketches(detection, levels, preset.sketches, options.seed)
    else:
        sketches = draw_sketches(preset.sketches, options.seed)
    words = {p: learn_words(e, sketches, p, of_regions=bool(detection)) for p, e in extractors.items()}
    return side_by_side(
        lambda p: default_heads(p, examples[p], stream.get(p), (table, words[p]), explain=p == "int8"), words
    )
