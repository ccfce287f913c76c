"""The tagger's one way from pixels to an appearance, in training and on the line."""

from dataclasses import dataclass

import cv2
import numpy as np

from rimsight.inspection.features import INPUT
from rimsight.inspection.runtime import Provider, finite, open_session
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.occlusion import filled, resized_visible
from rimsight.vision.resizing import to_square_rgb
from rimsight.vision.segmentation import grid_blocks
from rimsight.vision.tagging.appearance import Appearance, appearance_of, visible_cells

_PAPER_SIDE = 192  # with no network to set it
_CELLS_ACROSS = 12  # as in each preset's finer map


class TagNetwork:
    def __init__(self, graph: bytes, provider: Provider = "cpu", threads: int | None = None) -> None:
        self._session = open_session(graph, provider, threads)
        self.side: int = self._session.get_inputs()[0].shape[1]

    def maps(self, pixels: Pixels) -> list[Floats]:
        square = to_square_rgb(pixels, self.side)
        return [maps[0] for maps in self._session.run(None, {INPUT: square[np.newaxis]})]

    def summary(self, pixels: Pixels) -> Floats:
        """What the golden check compares."""
        return finite(np.concatenate([each.mean(axis=(0, 1)) for each in self.maps(pixels)]))


@dataclass(frozen=True)
class Observer:
    scene: TagNetwork | None  # sees the picture small. Without it there are only the paper's features
    detail: TagNetwork | None  # sees it large, for the spotter
    segmented: bool

    @property
    def least_decoded_side(self) -> int:
        return max(2 * self._side, self.detail.side if self.detail else 0)

    @property
    def _side(self) -> int:
        return self.scene.side if self.scene else _PAPER_SIDE

    def __call__(self, pixels: Pixels, visible: Visible | None) -> Appearance:
        cells = None
        if self.detail:
            large, shown = _at_most(pixels, visible, self.detail.side)
            cells = visible_cells(self.detail.maps(large if shown is None else filled(large, shown)), shown)
        small, shown = _at_most(pixels, visible, self._side)
        maps = self.scene.maps(_painted_over(small, shown)) if self.scene else []
        return appearance_of(small, shown, maps, cells, self.segmented)


def _painted_over(pixels: Pixels, visible: Visible | None) -> Pixels:
    """Wholly hidden cells get the mean colour, and the rest is mirrored.

    A network takes a plain patch with a curved edge for an object, and so too a large mirror image.
    """
    if visible is None:
        return pixels
    cells = grid_blocks(pixels.shape, None, _CELLS_ACROSS)
    partly_seen = np.bincount(cells[visible], minlength=_CELLS_ACROSS**2) > 0
    colour = cv2.mean(pixels, visible.astype(np.uint8))[: np.atleast_3d(pixels).shape[2]]
    plain = np.full_like(pixels, np.round(colour))
    return np.asarray(cv2.copyTo(filled(pixels, visible), partly_seen[cells].astype(np.uint8), plain))


def _at_most(pixels: Pixels, visible: Visible | None, side: int) -> tuple[Pixels, Visible | None]:
    size = min(pixels.shape[1], side), min(pixels.shape[0], side)
    if visible is None or visible.all():
        return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)), None
    return resized_visible(pixels, visible, size)
