"""Choosing which of a model's graphs runs, and where."""

import logging
from dataclasses import dataclass

from rimsight.errors import ModelError, ProviderError
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.golden import Golden
from rimsight.inspection.runtime import Provider, ProviderChoice, providers_to_try
from rimsight.model import layout
from rimsight.model.archive import ModelFile
from rimsight.model.manifest import Precision
from rimsight.model.records import read_record
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight.vision.recogniser import Recogniser

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Engine:
    provider: Provider
    precision: Precision
    features: FeatureExtractor
    recogniser: Recogniser | PrototypeRecogniser


def start_engine(file: ModelFile, choice: ProviderChoice, threads: int | None) -> Engine:
    """The first that starts and reproduces its golden outputs, which also warms it. GPUs are slow at int8."""
    *preferred, last = [
        (provider, precision)
        for provider in providers_to_try(choice)
        for precision in file.manifest.precisions
        if provider == "cpu" or precision == "float"
    ]
    for provider, precision in preferred:
        try:
            return _start(file, provider, precision, threads)
        except (ModelError, ProviderError) as error:
            log.warning("Not using %s on %s. %s", precision, provider, error)
    return _start(file, *last, threads)


def _start(file: ModelFile, provider: Provider, precision: Precision, threads: int | None) -> Engine:
    graph = file.read(layout.backbone(precision))
    features = FeatureExtractor(graph, file.manifest.backbone.pooling, provider, threads)
    if not read_record(file, layout.golden(precision), Golden).reproduced_by(features):
        raise ModelError(f"The model's {precision} graph fails its golden check on this {provider} device.")
    if file.manifest.method == "paper":
        paper = read_record(file, layout.recogniser(precision), PrototypeRecogniser)
        return Engine(provider, precision, features, paper)
    return Engine(provider, precision, features, read_record(file, layout.recogniser(precision), Recogniser))
