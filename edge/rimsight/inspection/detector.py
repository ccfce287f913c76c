"""The detector: from a frame to a heat map, and from that to regions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight import limits
from rimsight.errors import PictureError
from rimsight.inspection.decoding import Picture
from rimsight.inspection.features import INPUT
from rimsight.inspection.golden import Graph
from rimsight.inspection.runtime import Provider, finite, open_session
from rimsight.model.manifest import DetectorSettings
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.frames import CELL, GRID, as_rgb, evenly_exposed, to_working_size, working_size
from rimsight.vision.health import Health, measure_health
from rimsight.vision.occlusion import filled
from rimsight.vision.regions import COLD, Box, Region, crop_around, find_regions
from rimsight.vision.tiling import tiles_over

HEAD_INPUTS = (INPUT, "fine", "middle", "coarse")  # a head may take only some of them
_CROP_SIDE = 28  # pixels at the detector's scale: the least that the recogniser is shown
_MOST_CELL_HIDDEN = 0.3
_MASK_RIM = np.ones((5, 5), np.uint8)  # cells
_SURE = 1.5  # logit; the mirror image in a mask breaks the part's lines, and warms its rim this much
_NOVELTY_SLOPE = 12.0  # logits for each doubling of the limit


@dataclass(frozen=True)
class Thresholds:
    logit: float  # a frame whose heat reaches this is rejected
    novelty: float  # and so is one with a spot this far from every good surface

    def score(self, heat: float) -> float:
        """Positive, and 1 at the threshold."""
        return float(np.exp((heat - self.logit) / 4))


class FrameNetwork:
    """The trunk and the head. Both take a frame of any size that is a multiple of GRID."""

    def __init__(
        self, trunk: bytes, head: bytes, provider: Provider = "cpu", threads: int | None = None
    ) -> None:
        self._trunk = open_session(trunk, provider, threads)
        self._head = open_session(head, provider, threads)
        self._head_inputs = [each.name for each in self._head.get_inputs()]

    def __call__(self, pixels: Pixels) -> Floats:
        """[2, height / CELL, width / CELL]: a defect's logit, and the distance from good surfaces."""
        batch = as_rgb(pixels)[np.newaxis]
        offered = dict(zip(HEAD_INPUTS, (batch, *self._trunk.run(None, {INPUT: batch})), strict=True))
        logits, novelty = self._head.run(None, {name: offered[name] for name in self._head_inputs})
        spread = cv2.resize(
            novelty[0, 0], None, fx=GRID // CELL, fy=GRID // CELL, interpolation=cv2.INTER_LINEAR
        )
        return np.stack([logits[0, 0], spread])


def tiled(network: Graph, pixels: Pixels, wanted: NDArray[np.bool_] | None = None) -> Floats:
    """A network's maps of a whole frame, in bounded memory. Cells that are not `wanted` are COLD."""
    shape = pixels.shape[0] // CELL, pixels.shape[1] // CELL
    maps = np.full((2, *shape), COLD, np.float32)
    for tile in tiles_over(np.ones(shape, bool) if wanted is None else wanted):
        maps[:, *tile.cells] = finite(network(pixels[tile.pixels])[:, *tile.own_cells])
    if wanted is not None:
        maps[:, ~wanted] = COLD
    return maps


def working_frame(picture: Picture, scale: float) -> tuple[Pixels, NDArray[np.bool_] | None]:
    """The frame at the detector's scale; and if some of it is hidden, the cells that can be judged."""
    size = working_size(picture.width, picture.height, scale)
    working = to_working_size(picture.pixels, size)
    if picture.visible is None:
        return working, None
    hidden = to_working_size(~picture.visible * np.uint8(255), size)
    cells = cv2.resize(hidden, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    return filled(working, hidden == 0), np.asarray(cells < _MOST_CELL_HIDDEN * 255)


@dataclass(frozen=True)
class Detection:
    heat: Floats
    regions: list[Region]  # strongest first
    count: int  # which exceeds len(regions) past the limit
    blind: float  # the share of the wanted cells that hidden pixels kept from being judged
    health: Health


@dataclass(frozen=True)
class Detector:
    settings: DetectorSettings
    network: FrameNetwork
    thresholds: Thresholds

    def heat_shape(self, width: int, height: int) -> tuple[int, int]:
        across, down = working_size(width, height, self.settings.scale)
        return down // CELL, across // CELL

    def detect(self, picture: Picture, wanted: NDArray[np.bool_] | None = None) -> Detection:
        """Raises PictureError for a frame that cannot be judged."""
        size, health = (picture.width, picture.height), self.settings.health
        if size[0] < health.least_size[0] or size[1] < health.least_size[1]:
            raise PictureError(
                f"the frame is too small for this model: {size[0]} x {size[1]}, "
                f"and it needs {health.least_size[0]} x {health.least_size[1]}"
            )
        working, seen = working_frame(picture, self.settings.scale)
        if complaint := health.complaint(measured := measure_health(working)):
            raise PictureError(complaint)
        if wanted is not None and (complaint := health.area_complaint(working, wanted)):
            raise PictureError(complaint)
        blind = 0.0
        if seen is not None:
            blind = 1 - float(np.mean(seen if wanted is None else seen[wanted]))
            wanted = seen if wanted is None else seen & wanted
        maps = tiled(self.network, evenly_exposed(working, self.settings.level), wanted)
        if seen is not None:
            rim = cv2.dilate((~seen).view(np.uint8), _MASK_RIM) > 0
            maps[0, rim & seen] -= max(_SURE - self.thresholds.logit, 0)
        heat = self.heat(maps)
        return Detection(
            heat, *find_regions(heat, self.thresholds.logit, size, limits.DEFECTS), blind, measured
        )

    def heat(self, maps: Floats) -> Floats:
        """The logits, raised wherever the frame is unlike any good part: the head can miss a new type."""
        logits, novelty = maps
        excess = novelty / self.thresholds.novelty - 1
        raised = np.maximum(logits, self.thresholds.logit + _NOVELTY_SLOPE * excess)
        return np.asarray(np.where(excess > 0, raised, logits), np.float32)

    def crop(self, picture: Picture, box: Box) -> Pixels:
        return crop_around(picture.pixels, box, _CROP_SIDE / self.settings.scale)

    def visible_in_crop(self, visible: Visible | None, box: Box) -> Visible | None:
        if visible is None:
            return None
        in_crop = crop_around((~visible).view(np.uint8), box, _CROP_SIDE / self.settings.scale) == 0
        # Glare may cover a whole defect, and is then all that there is to name.
        return in_crop if 0.25 < in_crop.mean() < 1 else None
