"""A model's tagger: pixels in, tags and a sentence out."""

from dataclasses import dataclass

from rimsight.errors import ModelError
from rimsight.inspection.result import Tag
from rimsight.inspection.runtime import Provider, ProviderChoice
from rimsight.model.archive import ModelFile
from rimsight.model.manifest import Precision
from rimsight.vision.arrays import Pixels, Visible


@dataclass(frozen=True)
class Tagging:
    tags: tuple[Tag, ...]  # strongest first
    caption: str | None


class Tagger:
    provider: Provider
    precision: Precision
    least_decoded_side: int

    def __call__(self, pixels: Pixels, visible: Visible | None = None) -> Tagging:
        raise NotImplementedError


def load_tagger(file: ModelFile, provider: ProviderChoice, threads: int | None) -> Tagger:
    raise ModelError("The model has no tagger. Add one with train-tags.")
