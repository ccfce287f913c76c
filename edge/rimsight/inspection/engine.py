"""Choosing which of a model's graphs runs, and where."""

from dataclasses import dataclass
from functools import partial

from rimsight.errors import ModelError
from rimsight.inspection.detector import Detector, FrameNetwork, Thresholds
from rimsight.inspection.fallback import first_that_starts
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.golden import require_golden
from rimsight.inspection.runtime import Provider, ProviderChoice, providers_to_try
from rimsight.model import layout
from rimsight.model.archive import ModelFile
from rimsight.model.manifest import Precision
from rimsight.model.records import read_record
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight.vision.recogniser import Recogniser


@dataclass(frozen=True)
class Engine:
    provider: Provider
    precision: Precision
    features: FeatureExtractor
    recogniser: Recogniser | PrototypeRecogniser
    detector: Detector | None


def only_tags() -> ModelError:
    return ModelError("This model only tags. To judge or name defects, use one from `rimsight train`.")


def start_engine(file: ModelFile, choice: ProviderChoice, threads: int | None) -> Engine:
    """The first that starts and reproduces its golden outputs, which also warms it. GPUs are slow at int8."""
    if file.manifest.backbone is None:
        raise only_tags()
    choices = [
        (provider, precision)
        for provider in providers_to_try(choice)
        for precision in file.manifest.precisions
        if provider == "cpu" or precision == "float"
    ]
    return first_that_starts(partial(_start, file, threads=threads), choices, "using")


def _start(file: ModelFile, provider: Provider, precision: Precision, threads: int | None) -> Engine:
    check = partial(require_golden, file, precision, provider)
    manifest = file.manifest
    assert manifest.backbone is not None
    features = FeatureExtractor(file.read(layout.backbone(precision)), manifest.backbone, provider, threads)
    check(layout.golden(precision), features)
    detector = None
    if manifest.detector is not None:
        trunk = file.read(layout.detector(precision, "trunk.onnx"))
        network = FrameNetwork(trunk, file.read(layout.detector(precision, "head.onnx")), provider, threads)
        check(layout.detector(precision, "golden"), network)
        thresholds = read_record(file, layout.detector(precision, "thresholds"), Thresholds)
        detector = Detector(manifest.detector, network, thresholds)
    stored = layout.recogniser(precision)
    if manifest.method == "paper":
        return Engine(provider, precision, features, read_record(file, stored, PrototypeRecogniser), detector)
    return Engine(provider, precision, features, read_record(file, stored, Recogniser), detector)
