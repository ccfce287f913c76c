"""Training frames as the detector sees them: at its scale, and evenly exposed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight import limits
from rimsight.errors import DataError
from rimsight.inspection.decoding import load_picture
from rimsight.inspection.detector import working_frame
from rimsight.learning.extraction import on_all_cores, pixel_digest
from rimsight.progress import say
from rimsight.vision.arrays import Pixels
from rimsight.vision.frames import (
    as_grey,
    as_rgb,
    evenly_exposed,
    light_level,
    sampled,
)
from rimsight.vision.health import Health, measure_health, misfires
from rimsight.vision.levels import Levels
from rimsight_export.frames.labelled import LabelledFrame

Mask = NDArray[np.uint8]  # 255 on a defect

LEAST_SCALE = 2 / 3  # any smaller, and defects of a few pixels would vanish
_SMALL_DEFECT = 6  # pixels across, at the detector's scale
_CHEAP_FRAME = 45_000  # pixels; a frame this small is not worth shrinking
_HIGHLIGHT = 235  # where a typical frame's brightest parts should land


@dataclass(frozen=True)
class PreparedFrame:
    source: LabelledFrame
    pixels: Pixels
    mask: Mask | None  # None where a defect was not marked, and on good frames
    size: tuple[int, int]  # the frame's own width and height
    health: Health
    digest: str


def choose_scale(frames: Sequence[LabelledFrame], levels: Levels) -> float:
    areas = [region.mask.sum() for frame in frames for region in frame.regions]
    for_defects = _SMALL_DEFECT / np.sqrt(np.quantile(areas, 0.15)) if areas else 0
    pictures = (load_picture(frame.path, levels, least_side=8) for frame in _some(frames))
    typical = np.median([picture.width * picture.height for picture in pictures])
    if typical * len(frames) > limits.TRAINING_FRAME_PIXELS:
        raise DataError(
            f"The limit on training frames is {limits.TRAINING_FRAME_PIXELS // 10**6:,} megapixels in all. "
            f"Use at most {int(limits.TRAINING_FRAME_PIXELS / typical):,} of these."
        )
    for_frames = np.sqrt(_CHEAP_FRAME / typical)
    return float(np.clip(max(for_defects, for_frames), LEAST_SCALE, 1))


def choose_level(frames: Sequence[LabelledFrame], levels: Levels) -> float:
    pictures = (load_picture(frame.path, levels).pixels for frame in _some(frames))
    shares = [max(light_level(p), 1) / max(float(np.quantile(sampled(p), 0.995)), 1) for p in pictures]
    return round(min(_HIGHLIGHT * float(np.quantile(shares, 0.2)), 128), 1)


def _some(frames: Sequence[LabelledFrame]) -> Sequence[LabelledFrame]:
    return frames[:: len(frames) // 50 + 1]


def prepare(
    frames: Sequence[LabelledFrame], levels: Levels, scale: float, level: float
) -> list[PreparedFrame]:
    def one(frame: LabelledFrame) -> PreparedFrame:
        picture = load_picture(frame.path, levels)
        size = picture.width, picture.height
        working = working_frame(picture, scale)[0]
        if working.ndim == 3 and not np.ptp(sampled(working), axis=2).any():
            working = as_grey(working)  # so that no synthetic defect gets a colour that the camera cannot see
        mask = _mask(frame, size, working.shape[1::-1]) if frame.regions else None
        exposed = evenly_exposed(working, level)
        return PreparedFrame(
            frame, exposed, mask, size, measure_health(working), pixel_digest(picture.pixels)
        )

    prepared = on_all_cores(one, frames, "Preparing frames")
    if len({frame.pixels.ndim for frame in prepared}) > 1:
        return [replace(frame, pixels=as_rgb(frame.pixels)) for frame in prepared]
    return prepared


def without_misfires(frames: list[PreparedFrame]) -> list[PreparedFrame]:
    odd = misfires([frame.health for frame in frames], [frame.size for frame in frames])
    for frame in compress(frames, odd):
        say(f"Warning: left out {frame.source.path}: it is far darker, whiter, plainer or smaller than most.")
    return list(compress(frames, ~odd))


def _mask(frame: LabelledFrame, size: tuple[int, int], working: tuple[int, ...]) -> Mask:
    mask = np.zeros(size[::-1], np.uint8)
    for region in frame.regions:
        x, y, width, height = region.box
        mask[y : y + height, x : x + width][region.mask] = 255
    return np.asarray(cv2.resize(mask, working, interpolation=cv2.INTER_AREA))
