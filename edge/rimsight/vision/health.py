"""Image health: whether a frame can be judged at all, measured against the training frames."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Pixels
from rimsight.vision.frames import CELL, as_grey, light_level, sampled

_SATURATED = 250
_MOST_AREA_SATURATED = 0.6
_COARSE_SIDE = 16
_ROUNDING = 2.5  # the Laplacian's variance on a blank 8-bit picture


@dataclass(frozen=True)
class Health:
    light: float  # grey levels
    saturated: float  # share of the pixels
    sharpness: float  # the finest detail, as a share of slightly coarser detail
    coarse_sharpness: float  # the same an octave down, where sensor noise cannot pass for focus
    structure: float  # coarse contrast, as a share of the light


def measure_health(working: Pixels) -> Health:
    """`working` is the frame at the detector's scale, before its exposure is evened."""
    grey = as_grey(working)
    light = light_level(grey)
    half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    quarter = cv2.resize(half, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    eighth = cv2.resize(quarter, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine, middle, broad = (_detail(np.asarray(each)) for each in (half, quarter, eighth))
    coarse = cv2.resize(eighth, (_COARSE_SIDE, _COARSE_SIDE), interpolation=cv2.INTER_AREA)
    return Health(
        light=light,
        saturated=float(np.mean(sampled(grey) >= _SATURATED)),
        sharpness=fine / (middle + 1),
        coarse_sharpness=middle / (broad + 1),
        structure=float(coarse.std()) / max(light, 1.0),
    )


def _detail(grey: Pixels) -> float:
    curvature = cv2.Laplacian(grey, cv2.CV_16S)
    return float(np.sqrt(max(cv2.norm(curvature, cv2.NORM_L2SQR) / grey.size - _ROUNDING, 0)))


def misfires(frames: Sequence[Health], sizes: Sequence[tuple[int, int]]) -> NDArray[np.bool_]:
    """Training frames that are grossly unlike the rest. A few would open the limits to anything."""
    measures = np.array(
        [
            (f.light, 1 - f.saturated, f.sharpness, f.structure, min(size))
            for f, size in zip(frames, sizes, strict=True)
        ]
    )
    return np.asarray((measures < 0.15 * np.median(measures, axis=0)).any(axis=1))


def _least_size(sizes: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """If the camera has one size, a smaller frame has lost a part of the view."""
    if len(set(sizes)) == 1:
        return round(0.95 * sizes[0][0]), round(0.95 * sizes[0][1])
    side = round(0.6 * min(map(min, sizes)))
    return side, side


@dataclass(frozen=True)
class HealthLimits:
    least_size: tuple[int, int]  # width and height
    least_light: float
    most_saturated: float
    least_sharpness: float
    least_coarse_sharpness: float
    least_structure: float

    @classmethod
    def around(cls, frames: Sequence[Health], sizes: Sequence[tuple[int, int]]) -> "HealthLimits":
        """Well outside all but the oddest training frames, so that ordinary changes of exposure pass."""
        low, high = (
            Health(*row) for row in np.quantile([astuple(f) for f in frames], [0.005, 0.995], axis=0).tolist()
        )
        return cls(
            least_size=_least_size(sizes),
            least_light=0.35 * low.light,
            most_saturated=high.saturated + 0.25 * (1 - high.saturated),
            least_sharpness=0.7 * low.sharpness,
            least_coarse_sharpness=0.7 * low.coarse_sharpness,
            least_structure=0.3 * low.structure,
        )

    def complaint(self, frame: Health) -> str | None:
        if frame.light < self.least_light:
            return f"the frame is black: its light level is {frame.light:.0f}, below {self.least_light:.0f}"
        if frame.saturated > self.most_saturated:
            return f"the frame is saturated: {frame.saturated:.0%} of it is white"
        if frame.structure < self.least_structure:
            return "the frame shows no part: it is far plainer than any training frame"
        if frame.sharpness < self.least_sharpness or frame.coarse_sharpness < self.least_coarse_sharpness:
            return "the frame is blurred: it has far less fine detail than any training frame"
        return None

    def area_complaint(self, working: Pixels, wanted: NDArray[np.bool_]) -> str | None:
        """A shadow or glare can cover all that is inspected, and leave the frame as a whole healthy."""
        inspected = as_grey(working)[CELL // 2 :: CELL, CELL // 2 :: CELL][wanted]
        if np.quantile(inspected, 0.9) < self.least_light / 2:
            return "the inspected area is black"
        if np.mean(inspected >= _SATURATED) > max(self.most_saturated, _MOST_AREA_SATURATED):
            return "the inspected area is saturated"
        return None
