"""The training pictures as the tagger will see them: whole, and partly hidden."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rimsight.inspection.decoding import load_picture
from rimsight.inspection.tag_networks import Observer
from rimsight.learning.extraction import on_all_cores
from rimsight.learning.sampling import evenly_spaced
from rimsight.learning.tagging.table import TaggedPicture
from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.appearance import Appearance, Parts
from rimsight_export.tagging.dataset import TagSet

_MASKED_COPIES = 300
_HIDDEN = 0.3


def observe_all(observer: Observer, data: TagSet, doing: str) -> list[Appearance]:
    """The parts and cells are kept in half precision, since they are most of training's memory."""

    def half(values: Floats) -> Floats:
        return np.asarray(values, np.float16)

    def halved(parts: Parts) -> Parts:
        return replace(parts, vectors=half(parts.vectors))

    def observe(tagged: TaggedPicture) -> Appearance:
        picture = load_picture(tagged.path, data.levels, observer.least_decoded_side)
        seen = observer(picture.pixels, picture.visible)
        cells = None if seen.cells is None else half(seen.cells)
        regions = seen.regions and halved(seen.regions)
        return replace(seen, blocks=halved(seen.blocks), regions=regions, cells=cells)

    return on_all_cores(observe, data.pictures, doing)


def drift_when_hidden(observer: Observer, data: TagSet, seen: Sequence[Appearance], seed: int) -> Floats:
    """Regression.drift, from copies under masks with straight edges and with curved ones."""
    quick = replace(observer, detail=None, segmented=False)

    def moved(row: int) -> Floats:
        picture = load_picture(data.pictures[row].path, data.levels, quick.least_decoded_side)
        rng = np.random.default_rng([seed, row])
        edges = (cv2.INTER_NEAREST, cv2.INTER_CUBIC)[rng.integers(2)]
        ground = cv2.resize(rng.random((4, 4)), picture.pixels.shape[1::-1], interpolation=edges)
        visible = ground >= np.quantile(ground[::4, ::4], _HIDDEN)
        if picture.visible is not None:
            visible &= picture.visible
        return quick(picture.pixels, visible).whole - seen[row].whole

    rows = evenly_spaced(range(len(seen)), _MASKED_COPIES)
    return np.asarray(np.mean(on_all_cores(moved, rows, "Hiding parts"), axis=0) / _HIDDEN, np.float32)
