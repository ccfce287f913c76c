"""What an integrator sets for one camera: where to look, the scale, and which defects are only cosmetic."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from rimsight.inspection.result import Defect
from rimsight.settings_file import ExistingFile, SettingsTable


class Rule(SettingsTable):
    """Waives a class's defects that are smaller than `least_area`, or no more than `most_count` in number."""

    label: str
    least_area_px: float | None = Field(default=None, gt=0, allow_inf_nan=False, strict=True)
    least_area_mm2: float | None = Field(default=None, gt=0, allow_inf_nan=False, strict=True)
    most_count: int | None = Field(default=None, ge=0, strict=True)
    least_confidence: float = Field(default=0.9, ge=0.5, le=1, strict=True)

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.least_area_px and self.least_area_mm2:
            raise ValueError("give least_area_px or least_area_mm2, not both")
        if (self.least_area_px, self.least_area_mm2, self.most_count) == (None, None, None):
            raise ValueError("a rule needs least_area_px, least_area_mm2 or most_count")
        return self

    def waives(self, defects: Sequence[Defect]) -> list[bool]:
        """`defects` are all those with this label. With both limits, a defect must be within both."""
        few = self.most_count is None or len(defects) <= self.most_count
        return [
            few and self._is_small(d) and d.basis == "seen" and d.confidence >= self.least_confidence
            for d in defects
        ]

    def _is_small(self, defect: Defect) -> bool:
        """By its extent, since its area may be only the strongest part of a large, faint defect."""
        area, least = (
            (defect.extent_mm2, self.least_area_mm2)
            if self.least_area_mm2
            else (defect.extent_px, self.least_area_px)
        )
        return least is None or (area is not None and area < least)


class InspectionSettings(SettingsTable):
    roi: ExistingFile | None = None  # a picture of the frame's size; only its white parts are inspected
    ignore: ExistingFile | None = None  # the same; its white parts are not
    mask: ExistingFile | None = None  # the same; its black parts are hidden from the camera
    most_hidden: float = Field(default=0.05, ge=0, lt=1, strict=True)  # of what should be inspected
    mask_glare: bool = False  # for names and tags
    mm_per_pixel: float | None = Field(default=None, gt=0, allow_inf_nan=False, strict=True)
    bit_depth: Literal[8, 10, 12, 14, 16] | None = None  # of the camera's 16-bit files
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.mm_per_pixel is None and any(rule.least_area_mm2 for rule in self.rules):
            raise ValueError("least_area_mm2 needs mm_per_pixel")
        return self


class ViewSettings(SettingsTable):
    """What a camera or a recipe changes. All that it leaves out stays as the station has it."""

    model: ExistingFile | None = None
    inspection: InspectionSettings = InspectionSettings()
