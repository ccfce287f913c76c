"""`rimsight train-tags`, from tagged pictures to a model file."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.inspection.golden import Golden
from rimsight.inspection.result import printable
from rimsight.inspection.tag_networks import Observer, TagNetwork
from rimsight.model import layout
from rimsight.model.archive import check_writable, open_model, write_model
from rimsight.model.manifest import FORMAT_VERSION, Manifest, Precision
from rimsight.model.records import to_members
from rimsight.progress import say
from rimsight.vision.tagging.fusion import TaggerName
from rimsight_export.precisions import choose_precisions
from rimsight_export.presets import Preset
from rimsight_export.probes import calibration_squares, golden_pictures
from rimsight_export.tagging.dataset import TagSet, load_tag_set
from rimsight_export.tagging.heads import FittedHeads, fit_heads
from rimsight_export.tagging.networks import detail_preset, export_network
from rimsight_export.tagging.observing import drift_when_hidden, observe_all
from rimsight_export.tagging.options import DETAIL, TAG_PRESETS, TagOptions

_CALIBRATION_PICTURES = 32
_GOLDEN_PICTURES = 2
_SIDE_WITH_DETAIL = 256  # a smaller picture loses little on its way into the scene's network

Graphs = dict[Precision, bytes]


def train_tagger(options: TagOptions) -> None:
    _check_taggers(options)
    check_writable(options.out)
    base, members = _read_base(options)
    data = load_tag_set(options.tags, options.masks, base.levels if base else None)
    taggers = _choose_taggers(options, data)
    say(f"Learning {len(data.tags):,} tags from {len(data.pictures):,} pictures, by {', '.join(taggers)}.")
    scene, detail = _export_graphs(options, data, taggers)

    precisions = _precisions_to_fit(options)
    fitted = {p: _fit(p, scene, detail, data, taggers, options) for p in precisions}
    if len(precisions) > 1:
        precisions = choose_precisions(fitted["int8"].f1, fitted["float"].f1, "F1 over the tags")
    else:
        say(f"F1 over the tags, held out: {fitted[precisions[0]].f1:.1%}.")
    for precision in precisions:
        members |= fitted[precision].members
    write_model(options.out, _manifest(options, base, data, precisions), members)
    say(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.0f} MB).")


def _check_taggers(options: TagOptions) -> None:
    for name in options.taggers:
        if name not in get_args(TaggerName):
            raise ConfigError(f"--taggers: there is no {name!r}. Use {', '.join(get_args(TaggerName))}.")
    if options.method == "paper" and (
        "spotter" in options.taggers or options.backbone or options.weights or options.detail_weights
    ):
        raise ConfigError(
            "--method paper uses no network. Leave out the spotter, --backbone and any weights."
        )


def _read_base(options: TagOptions) -> tuple[Manifest | None, dict[str, bytes]]:
    if options.base is None:
        return None, {}
    with open_model(options.base) as file:
        if options.out.exists() and options.out.samefile(options.base):
            raise ConfigError(f"--out would overwrite the base model {options.base}. Give another name.")
        kept = [name for name in file.manifest.members if not name.startswith(f"{layout.TAGGER}/")]
        return file.manifest, {name: file.read(name) for name in kept}


def _choose_taggers(options: TagOptions, data: TagSet) -> tuple[str, ...]:
    if options.count and options.count > len(data.tags):
        raise ConfigError(f"--count is {options.count}, but there are only {len(data.tags)} different tags.")
    too_many = f"takes up to {limits.SPOTTED_TAGS} different tags, and there are {len(data.tags):,}"
    can_spot = len(data.tags) <= limits.SPOTTED_TAGS
    if "spotter" in options.taggers and not can_spot:
        raise ConfigError(f"--taggers: the spotter {too_many}.")
    if options.taggers:
        return options.taggers
    if options.method == "paper":
        return "transfer", "ranking"
    large = data.side >= _SIDE_WITH_DETAIL
    if large and not can_spot:
        say(f"Warning: small details may be missed, since the spotter {too_many}.")
    return "transfer", "ranking", "regression", *(("spotter",) if large and can_spot else ())


def _precisions_to_fit(options: TagOptions) -> tuple[Precision, ...]:
    if options.method == "paper":
        return ("float",)
    return ("int8", "float") if options.precision == "both" else (options.precision,)


def _export_graphs(options: TagOptions, data: TagSet, taggers: tuple[str, ...]) -> tuple[Graphs, Graphs]:
    """The scene's and the detail's. Either may be empty."""
    if options.method == "paper":
        return {}, {}

    def export(preset: Preset, weights: Path | None) -> Graphs:
        paths = [picture.path for picture in data.pictures]
        squares = calibration_squares(paths, _CALIBRATION_PICTURES, data.levels, preset.side)
        return export_network(preset, weights, squares, options.seed)

    preset = TAG_PRESETS[options.preset]
    preset = replace(preset, backbone=options.backbone or preset.backbone)
    if "spotter" not in taggers:
        return export(preset, options.weights), {}
    weights = options.detail_weights or (options.weights if preset.backbone == DETAIL.backbone else None)
    if options.weights and not weights:
        raise ConfigError(
            f"The spotter needs the weights of {DETAIL.backbone} too. Pass them with --detail-weights, "
            "or leave it out with --taggers."
        )
    return export(preset, options.weights), export(detail_preset(data.side, len(data.pictures)), weights)


def _fit(
    precision: Precision,
    scene: Graphs,
    detail: Graphs,
    data: TagSet,
    taggers: tuple[str, ...],
    options: TagOptions,
) -> FittedHeads:
    members: dict[str, bytes] = {}
    golden = golden_pictures(_GOLDEN_PICTURES, options.seed)

    def stored(graphs: Graphs, part: layout.TaggerPart, proof: layout.TaggerPart) -> TagNetwork | None:
        if not graphs:
            return None
        network = TagNetwork(graphs[precision], threads=1)
        members[layout.tagger(precision, part)] = graphs[precision]
        members.update(to_members(layout.tagger(precision, proof), Golden.record(network.summary, golden)))
        return network

    observer = Observer(
        stored(scene, "scene.onnx", "scene_golden"),
        stored(detail, "detail.onnx", "detail_golden"),
        segmented="ranking" in taggers,
    )

    seen = observe_all(observer, data, f"Reading in {precision}")
    drift = drift_when_hidden(observer, data, seen, options.seed)
    # Beside the spotter, the others cost too little time to matter.
    is_chosen = options.taggers or options.method == "paper" or "spotter" in taggers
    spare: tuple[TaggerName, ...] = () if is_chosen else ("ranking", "transfer")
    heads = fit_heads(precision, seen, drift, data, taggers, spare, options.count, options.seed)
    return replace(heads, members=members | heads.members)


def _manifest(
    options: TagOptions, base: Manifest | None, data: TagSet, precisions: tuple[Precision, ...]
) -> Manifest:
    name = options.name or (base.name if base else printable(options.out.stem))
    version = options.version or (base.version + 1 if base else 1)
    if base and base.backbone:
        return base.model_copy(
            update={"format": FORMAT_VERSION, "name": name, "version": version, "tagger": True}
        )
    return Manifest(
        name=name,
        version=version,
        method=options.method,
        backbone=None,
        levels=data.levels,
        tagger=True,
        precisions=precisions,
    )
