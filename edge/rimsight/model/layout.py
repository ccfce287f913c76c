"""Where things lie in a model file. Each precision has its own graph, and heads fitted on that graph."""

from typing import Literal

from rimsight.model.manifest import Precision


def backbone(precision: Precision) -> str:
    return f"{precision}/backbone.onnx"


def attribute_map(precision: Precision) -> str:
    return f"{precision}/attribute_map.onnx"


def golden(precision: Precision) -> str:
    return f"{precision}/golden"


def recogniser(precision: Precision) -> str:
    return f"{precision}/recogniser"


def knowledge(precision: Precision) -> str:
    return f"{precision}/knowledge"


def detector(precision: Precision, part: Literal["trunk.onnx", "head.onnx", "thresholds", "golden"]) -> str:
    return f"{precision}/detector/{part}"


TaggerPart = Literal[
    "scene.onnx", "scene_golden", "detail.onnx", "detail_golden", "heads", "caption.onnx", "caption"
]


def tagger(precision: Precision, part: TaggerPart) -> str:
    return f"{TAGGER}/{precision}/{part}"


TAGGER = "tagger"
HARMLESS = "harmless"
TRAINED_FRAMES = "trained_frames"
