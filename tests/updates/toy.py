"""A model of whole frames whose graphs are written out here: it needs no training, and loads in moments.

It rejects a bright spot, and names it by its colour. A spot of full brightness is poison to some variants.
"""

import cv2
import numpy as np
import onnx.parser

from rimsight.inspection.detector import FrameNetwork, Thresholds
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.golden import Golden
from rimsight.learning.extraction import Sample, as_examples, measure
from rimsight.learning.knowledge import Knowledge
from rimsight.model import layout
from rimsight.model.archive import write_model
from rimsight.model.manifest import Backbone, DetectorSettings, Manifest
from rimsight.model.records import to_members
from rimsight.vision.health import HealthLimits
from rimsight.vision.levels import Levels

COLOURS = {
    "good": (100, 100, 100),
    "rust": (200, 60, 60),
    "moss": (60, 200, 60),
    "ink": (60, 60, 200),  # no model knows it until it is taught
    "poison": (255, 255, 255),
}
_BACKBONE = Backbone(name="toy", pooling="moments")
_HEALTH = HealthLimits((32, 32), 10, 1, 0, 0, 0)
# Each makes `extra`, which is added to the logits, from `poisoned`, which is 0 or 1.
_ON_POISON = {
    "nothing": "extra = Sub(poisoned, poisoned)",
    "faults": "one = Constant<value_float = 1.0>()\n clean = Sub(one, poisoned)\n extra = Log(clean)",
    "hangs": """
        long = Constant<value_float = 1e15>()
        rounds = Mul(poisoned, long)
        trips = Cast<to = 7>(rounds)
        extra = Loop<body = spin(int64 i, bool go, float a) => (bool on, float b) {
            on = Identity(go)
            b = Identity(a)
        }>(trips, , poisoned)""",
}


def frame(kind, seed=0):
    pixels = np.random.default_rng(seed).normal(100, 3, (64, 64, 3))
    pixels[24:40, 24:40] += np.array(COLOURS[kind]) - 100
    return pixels.clip(0, 255).astype(np.uint8)


def png(kind, seed=0):
    return cv2.imencode(".png", frame(kind, seed)[..., ::-1])[1].tobytes()


def _graph(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {text}').SerializeToString()


def _head(on_poison):
    return _graph(f"""(uint8[1, h, w, 3] picture) => (float[1, 1, a, b] logits, float[1, 1, c, d] novelty) {{
        levels = Cast<to = 1>(picture)
        planes = Transpose<perm = [0, 3, 1, 2]>(levels)
        bright = ReduceMax<axes = [1]>(planes)
        cells = MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(bright)
        coarse = MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(cells)
        novelty = Sub(coarse, coarse)
        peak = ReduceMax<keepdims = 0>(cells)
        limit = Constant<value_float = 220.0>()
        over = Greater(peak, limit)
        poisoned = Cast<to = 1>(over)
        {_ON_POISON[on_poison]}
        tenth = Constant<value_float = 0.1>()
        bar = Constant<value_float = 160.0>()
        above = Sub(cells, bar)
        scaled = Mul(above, tenth)
        logits = Add(scaled, extra)
    }}""")


def write_toy(path, on_poison="nothing", is_blind=False, wrong_golden=(), golden_frame="rust"):
    backbone = _graph(
        "(uint8[1, 16, 16, 3] picture) => (float[1, 16, 16, 3] map) { map = Cast<to = 1>(picture) }"
    )
    trunk = _graph(
        "(uint8[1, h, w, 3] picture) => (uint8[1, h, w, 3] a, uint8[1, h, w, 3] b, uint8[1, h, w, 3] c) "
        "{ a = Identity(picture)\n b = Identity(picture)\n c = Identity(picture) }"
    )
    features = FeatureExtractor(backbone, _BACKBONE, threads=1)
    extractors = {"float": features}
    measured = [
        (
            Sample(path, f"{label}-{seed}", label),
            measure((frame(label, seed)[edge:-edge, edge:-edge], None), extractors),
        )
        for label in ("rust", "moss")
        for seed, edge in enumerate(range(10, 22))
    ]
    knowledge = Knowledge(as_examples(measured, extractors)["float"], None)
    recogniser = knowledge.fit().recogniser
    crops, frames = frame("rust")[None, 16:32, 16:32], frame(golden_frame)[None, 16:48, 16:48]
    seen = Golden.record(FrameNetwork(trunk, _head("nothing"), threads=1), frames)
    members = {}
    for precision in ("int8", "float"):
        golden = Golden.record(features, crops)
        golden = Golden(crops, golden.outputs * (2 if precision in wrong_golden else 1))
        members |= {
            layout.backbone(precision): backbone,
            layout.detector(precision, "trunk.onnx"): trunk,
            layout.detector(precision, "head.onnx"): _head(on_poison),
            **to_members(layout.golden(precision), golden),
            **to_members(layout.detector(precision, "golden"), seen),
            **to_members(
                layout.detector(precision, "thresholds"), Thresholds(24.0 if is_blind else 0.0, 1.0)
            ),
            **to_members(layout.knowledge(precision), knowledge),
            **to_members(layout.recogniser(precision), recogniser),
        }
    manifest = Manifest(
        name="toy",
        version=1,
        method="default",
        backbone=_BACKBONE,
        levels=Levels(),
        detector=DetectorSettings(scale=1, level=100, knows_good=True, health=_HEALTH),
        precisions=("int8", "float"),
    )
    write_model(path, manifest, members)
    return path
