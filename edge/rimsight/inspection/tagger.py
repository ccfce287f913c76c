"""A model's tagger: pixels in, tags and a sentence out."""

from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np

from rimsight.errors import ModelError
from rimsight.inspection.captioner import CaptionCode, Captioner
from rimsight.inspection.fallback import first_that_starts
from rimsight.inspection.golden import require_golden
from rimsight.inspection.result import Tag
from rimsight.inspection.runtime import Provider, ProviderChoice, providers_to_try
from rimsight.inspection.tag_networks import Observer, TagNetwork
from rimsight.model import layout
from rimsight.model.archive import ModelFile
from rimsight.model.manifest import Precision
from rimsight.model.records import read_record
from rimsight.vision.arrays import Pixels, Visible
from rimsight.vision.tagging.heads import TagHeads


@dataclass(frozen=True)
class Tagging:
    tags: tuple[Tag, ...]  # strongest first
    caption: str | None


@dataclass(frozen=True)
class Tagger:
    """Threads may share one."""

    provider: Provider
    precision: Precision
    observer: Observer
    heads: TagHeads
    captioner: Captioner | None

    @property
    def least_decoded_side(self) -> int:
        return self.observer.least_decoded_side

    def __call__(self, pixels: Pixels, visible: Visible | None = None) -> Tagging:
        seen = self.observer(pixels, visible)
        chances = self.heads.chances(seen)
        given = sorted(np.flatnonzero(self.heads.fusion.given(chances)), key=lambda tag: -chances[tag])
        tags = tuple(Tag(tag=self.heads.tags[tag], score=round(float(chances[tag]), 4)) for tag in given)
        return Tagging(tags, self.captioner(seen.whole, chances) if self.captioner else None)

    def scores(self, pixels: Pixels, visible: Visible | None = None) -> dict[str, float]:
        """The estimated chance of every tag that the model knows."""
        chances = self.heads.chances(self.observer(pixels, visible))
        return dict(zip(self.heads.tags, chances.tolist(), strict=True))


def load_tagger(file: ModelFile, provider: ProviderChoice, threads: int | None) -> Tagger:
    """The first that starts and reproduces its golden outputs. A GPU takes int8 only if there is no float."""
    held = [
        p for p in get_args(Precision) if f"{layout.tagger(p, 'heads')}/tags.npy" in file.manifest.members
    ]
    if not held:
        raise ModelError("The model has no tagger. Add one with train-tags.")
    choices = [
        (where, precision)
        for where in providers_to_try(provider)
        for precision in (held if where == "cpu" else held[-1:])
    ]
    return first_that_starts(partial(_start, file, threads=threads), choices, "tagging in")


def _start(file: ModelFile, provider: Provider, precision: Precision, threads: int | None) -> Tagger:
    def graph(part: layout.TaggerPart) -> bytes | None:
        name = layout.tagger(precision, part)
        return file.read(name) if name in file.manifest.members else None

    def checked(part: layout.TaggerPart, golden: layout.TaggerPart) -> TagNetwork | None:
        if (stored := graph(part)) is None:
            return None
        network = TagNetwork(stored, provider, threads)
        require_golden(file, precision, provider, layout.tagger(precision, golden), network.summary)
        return network

    scene, detail = checked("scene.onnx", "scene_golden"), checked("detail.onnx", "detail_golden")
    heads = read_record(file, layout.tagger(precision, "heads"), TagHeads)
    captioner = None
    if step := graph("caption.onnx"):
        captioner = Captioner(step, read_record(file, layout.tagger(precision, "caption"), CaptionCode))
    observer = Observer(scene, detail, segmented=heads.ranking is not None)
    return Tagger(provider if scene else "cpu", precision, observer, heads, captioner)
