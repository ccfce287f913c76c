"""Training a detector on whatever frames there are: good, sorted by class, or marked."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import torch

from rimsight import limits
from rimsight.errors import DataError
from rimsight.inspection.detector import HEAD_INPUTS, Detector, FrameNetwork, Thresholds, tiled
from rimsight.inspection.features import INPUT
from rimsight.inspection.golden import Golden
from rimsight.inspection.runtime import open_session, usable_cores
from rimsight.learning.extraction import on_all_cores
from rimsight.model import layout
from rimsight.model.manifest import DetectorSettings, Precision
from rimsight.model.records import to_members
from rimsight.progress import say
from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.frames import as_rgb
from rimsight.vision.health import HealthLimits
from rimsight.vision.levels import Levels
from rimsight_export.backbone import Trunk
from rimsight_export.frames.curriculum import train_together
from rimsight_export.frames.head import Head
from rimsight_export.frames.heat_graph import HeatGraph
from rimsight_export.frames.labelled import LabelledFrame
from rimsight_export.frames.learner import ROUND, Inputs, Learner
from rimsight_export.frames.novelty import Novelty
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.pixel_network import PixelNetwork
from rimsight_export.frames.prepared import (
    PreparedFrame,
    choose_level,
    choose_scale,
    prepare,
    without_misfires,
)
from rimsight_export.frames.split import Split, split_by_part
from rimsight_export.frames.threshold import region_threshold, reject_threshold, supported_rate
from rimsight_export.frames.trunk import FrameTrunk
from rimsight_export.onnx_export import quantise, to_onnx_any_size

_CALIBRATION_PATCHES = 64
_FRESH_FOR_HEAD = 80  # patches a round. The trunk costs more than the head, so each is used three times
_FRESH_FOR_PIXELS = 160
_FLOAT_SHARE = 0.03  # of the training, repeated on the float trunk
_NOVELTY_PATCHES = 250
_NOVELTY_MARGIN = 1.15  # beyond the oddest good frame, so that it adds next to no false rejects
_FREE_AXES = (1, 2)


@dataclass(frozen=True)
class FittedDetector:
    detector: Detector
    members: dict[str, bytes]


@dataclass(frozen=True)
class DetectorFit:
    by_precision: dict[Precision, FittedDetector]
    frames: list[PreparedFrame]  # all of them; unmarked defects now have guessed masks
    split: Split
    _defect_maps: dict[Precision, list[Floats]] = field(default_factory=dict, init=False, repr=False)

    @property
    def defective(self) -> list[PreparedFrame]:
        return [frame for frame in self.frames if not frame.source.good]

    def defect_maps(self, precision: Precision) -> list[Floats]:
        """The network's maps of each defective frame. Kept, since examples and notes both need them."""
        if precision not in self._defect_maps:
            network = self.by_precision[precision].detector.network
            self._defect_maps[precision] = on_all_cores(
                lambda frame: tiled(network, frame.pixels), self.defective, "Finding defects"
            )
        return self._defect_maps[precision]


def check_frames(frames: Sequence[LabelledFrame], method: str) -> None:
    if method == "paper":
        raise DataError("--method paper names defect crops. For whole frames, use the default method.")
    if len(frames) > limits.TRAINING_FRAMES:
        raise DataError(f"There are {len(frames):,} frames, and the limit is {limits.TRAINING_FRAMES:,}.")
    if not any(frame.good or frame.regions for frame in frames):
        raise DataError(
            "There are no good frames and no marked defects. Add a good/ folder, or check the masks."
        )


def train_detector(
    frames: Sequence[LabelledFrame],
    levels: Levels,
    trunk: Trunk,
    golden: Pixels,
    false_rejects: float,
    steps: int,
    seed: int,
) -> DetectorFit:
    scale, level = choose_scale(frames, levels), choose_level(frames, levels)
    prepared = without_misfires(prepare(frames, levels, scale, level))
    split = split_by_part(prepared, seed)
    health = HealthLimits.around([frame.health for frame in prepared], [frame.size for frame in prepared])
    settings = DetectorSettings(
        scale=scale, level=level, knows_good=split.held_out[0].source.good, health=health
    )
    graphs = _trunk_graphs(trunk, PatchSource(split.training), seed)
    runs = {precision: _runner(graph) for precision, graph in graphs.items()}
    torch.manual_seed(seed)
    channels = [maps.shape[-1] for maps in runs["int8"](golden[0])]
    on_trunk = Learner(Head(channels), runs["int8"], _FRESH_FOR_HEAD, (seed, 0))
    on_pixels = Learner(PixelNetwork(), lambda pixels: [as_rgb(pixels)], _FRESH_FOR_PIXELS, (seed, 1))

    rounds = -(-steps // ROUND)
    training = train_together((on_trunk, on_pixels), split.training, rounds)
    fitted = {}
    for precision, graph in graphs.items():
        if precision == "float":
            on_trunk.change_inputs(runs[precision])
            source = PatchSource(training)
            for _ in range(round(_FLOAT_SHARE * rounds)):
                on_trunk.train_round(source, progress=1, threads=usable_cores())
        head = _head_graph(on_trunk, on_pixels, training, seed)
        network = FrameNetwork(graph, head, threads=1)
        thresholds = _thresholds(network, split, false_rejects, precision)
        members = {
            layout.detector(precision, "trunk.onnx"): graph,
            layout.detector(precision, "head.onnx"): head,
            **to_members(layout.detector(precision, "thresholds"), thresholds),
            **to_members(layout.detector(precision, "golden"), Golden.record(network, golden)),
        }
        fitted[precision] = FittedDetector(Detector(settings, network, thresholds), members)
    return DetectorFit(fitted, training + split.held_out, split)


def _trunk_graphs(trunk: Trunk, source: PatchSource, seed: int) -> dict[Precision, bytes]:
    rng = np.random.default_rng(seed)
    patches = [source.draw(rng).pixels for _ in range(_CALIBRATION_PATCHES)]
    say("Exporting the detector's trunk to ONNX.")
    # Not square, or the exporter would tie the height to the width.
    example = torch.from_numpy(patches[0][np.newaxis, :96].copy())
    graph = to_onnx_any_size(FrameTrunk(trunk).eval(), {INPUT: example}, _FREE_AXES)
    return {"int8": quantise(graph, patches), "float": graph}


def _runner(graph: bytes) -> Inputs:
    session = open_session(graph, threads=1)
    return lambda pixels: [maps[0] for maps in session.run(None, {INPUT: as_rgb(pixels)[np.newaxis]})]


def _head_graph(on_trunk: Learner, on_pixels: Learner, frames: list[PreparedFrame], seed: int) -> bytes:
    usual = [frame for frame in frames if frame.source.good] or frames
    # Patches, so that the cost does not grow with the frames.
    source, rng = PatchSource(usual), np.random.default_rng(seed)
    coarse = [on_trunk.inputs(source.draw(rng, "clean").pixels)[2] for _ in range(_NOVELTY_PATCHES)]
    head, pixel_network = (deepcopy(each.network).cpu() for each in (on_trunk, on_pixels))
    module = HeatGraph(head, pixel_network, Novelty(coarse, seed)).eval()
    picture = np.zeros((96, 128, 3), np.uint8)
    inputs = zip(HEAD_INPUTS, (picture, *on_trunk.inputs(picture)), strict=True)
    examples = {name: torch.from_numpy(each[np.newaxis]) for name, each in inputs}
    return to_onnx_any_size(module, examples, _FREE_AXES)


def _thresholds(
    network: FrameNetwork, split: Split, false_rejects: float, precision: Precision
) -> Thresholds:
    def maps_of(frame: PreparedFrame) -> Floats:
        maps = tiled(network, frame.pixels)
        return maps.max(axis=(1, 2)) if frame.source.good else maps

    maps = on_all_cores(maps_of, split.held_out, f"Threshold, {precision}")
    if not split.held_out[0].source.good:
        masks = [frame.mask for frame in split.held_out if frame.mask is not None]
        return Thresholds(region_threshold([each[0] for each in maps], masks), novelty=np.inf)
    peaks, novelties = np.transpose(maps).tolist()
    # The fewer the parts, the more often a good one outdoes them all.
    margin = _NOVELTY_MARGIN + 2 * supported_rate(split.held_out_parts)
    return Thresholds(
        reject_threshold(peaks, split.held_out_parts, false_rejects), margin * max(novelties) + 1e-3
    )
