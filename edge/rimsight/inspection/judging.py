"""Applying a camera's settings to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.errors import ConfigError, PictureError
from rimsight.inspection.decoding import Picture, read_picture_file, require_mask_size
from rimsight.inspection.detector import Detector
from rimsight.inspection.masks import mask_strength
from rimsight.inspection.result import Defect
from rimsight.inspection.settings import InspectionSettings, Rule
from rimsight.names import HARMLESS, class_key
from rimsight.vision.arrays import Visible
from rimsight.vision.levels import Levels
from rimsight.vision.naming import UNKNOWN

_HARMLESS_GROWTH, _HARMLESS_STRENGTH = 1.5, 1.25  # times a marked finding's extent and score
_FOR_ANY_MODEL = ("mask", "mask_glare")


def refuse_for_crops(settings: InspectionSettings) -> None:
    if given := settings.model_dump(exclude_defaults=True, exclude=set(_FOR_ANY_MODEL)):
        raise ConfigError(f"Only a model of whole frames can use {' or '.join(given)}, and this is not one.")


def camera_mask(settings: InspectionSettings) -> Visible | None:
    """Black is hidden even on a clear layer, or a gripper painted over would read as visible."""
    return _white(settings.mask, any_paint=False) if settings.mask else None


def camera_levels(settings: InspectionSettings, trained: Levels) -> Levels:
    return replace(trained, bit_depth=settings.bit_depth or trained.bit_depth)


class Area:
    """The part of the frame that is inspected."""

    def __init__(self, settings: InspectionSettings, detector: Detector) -> None:
        masks = [
            (path, _white(path) == keep)
            for path, keep in ((settings.roi, True), (settings.ignore, False))
            if path
        ]
        self._cells: NDArray[np.bool_] | None = None
        self._inspected: NDArray[np.bool_] | None = None
        if not masks:
            return
        names = " and ".join(str(path) for path, _ in masks)
        if len({mask.shape for _, mask in masks}) > 1:
            raise ConfigError(f"{names} differ in size. Make both the size of the camera's frames.")
        self._inspected = inspected = np.logical_and.reduce([mask for _, mask in masks])
        self._size = inspected.shape[::-1]
        cells = cv2.resize(
            inspected * np.uint8(255), detector.heat_shape(*self._size)[::-1], interpolation=cv2.INTER_AREA
        )
        self._cells = cells > 0
        if not self._cells.any():
            raise ConfigError(
                f"With {names}, nothing is left to inspect. White marks the area that a mask names."
            )

    def cells(self, picture: Picture) -> NDArray[np.bool_] | None:
        if self._cells is not None:
            require_mask_size(self._size, picture.width, picture.height)
        return self._cells

    def visible_share(self, picture: Picture) -> float:
        if picture.visible is None:
            return 1.0
        return float(
            np.mean(picture.visible if self._inspected is None else picture.visible[self._inspected])
        )


def _white(path: Path, any_paint: bool = True) -> NDArray[np.bool_]:
    """Brighter than half its own brightest, so that 0/1 and 0/255 masks read alike."""
    try:
        levels = mask_strength(read_picture_file(path), ("PNG", "BMP", "TIFF", "JPEG"), any_paint)
    except (PictureError, ValueError) as error:
        raise ConfigError(f"The mask {path} cannot be used: {error}.") from error
    if not levels.any():
        raise ConfigError(f"The mask {path} is all black or clear. White marks the area that a mask names.")
    return np.asarray(levels > levels.max() / 2)


def hidden_complaint(visible: float, blind: float, most_hidden: float) -> str | None:
    """Scattered hidden pixels blind the detector to more than they cover, so that share has a limit too."""
    if 1 - visible > most_hidden + 1e-9:
        return f"{1 - visible:.1%} of the inspected area is hidden, and the limit is {most_hidden:.1%}"
    if blind > min(2 * most_hidden, (1 + most_hidden) / 2):
        return f"scattered hidden pixels leave {blind:.1%} of the inspected area unjudged"
    return None


@dataclass(frozen=True)
class Harmless:
    """The findings that a person marked as good, in a model that was taught to let their like pass."""

    extents_px: tuple[int, ...]
    scores: tuple[float, ...]

    def waives(self, defects: Sequence[Defect]) -> list[bool]:
        """The recogniser sees every defect at one size, and hardly tells a strong one from a faint one."""
        return [self._waives(defect) for defect in defects]

    def _waives(self, defect: Defect) -> bool:
        # Both limits come from one finding: a large, faint one and a small, strong one excuse no more.
        as_strong = [
            extent
            for extent, score in zip(self.extents_px, self.scores, strict=True)
            if (defect.score or 1) < _HARMLESS_STRENGTH * score
        ]
        if not as_strong:
            return False
        return Rule(label=HARMLESS, least_area_px=_HARMLESS_GROWTH * max(as_strong)).waives([defect])[0]


def rules_by_label(
    rules: Sequence[Rule], labels: Sequence[str], harmless: Harmless | None = None
) -> dict[str, Rule | Harmless]:
    by_label: dict[str, Rule | Harmless] = {}
    for rule in rules:
        key = class_key(rule.label)
        if key not in labels or key == UNKNOWN:
            nearest = "".join(
                f" Did you mean {name}?" for name in get_close_matches(key, labels, n=1, cutoff=0)
            )
            raise ConfigError(f"A rule names {rule.label!r}, which is not a class of this model.{nearest}")
        if by_label.setdefault(key, rule) is not rule:
            raise ConfigError(f"There are two rules for {key}. Keep one.")
    if harmless:
        by_label.setdefault(HARMLESS, harmless)
    return by_label


def with_waivers(defects: Sequence[Defect], rules: Mapping[str, Rule | Harmless]) -> tuple[Defect, ...]:
    judged = list(defects)
    for label, rule in rules.items():
        rows = [row for row, defect in enumerate(defects) if defect.label == label]
        for row, waived in zip(rows, rule.waives([defects[row] for row in rows]), strict=True):
            judged[row] = defects[row].model_copy(update={"waived": waived})
    return tuple(judged)
