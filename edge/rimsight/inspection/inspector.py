"""The way of a frame: decode, check its health, find regions, name each, apply the rules, tag."""

import copy
import logging
import os
import time
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rimsight.errors import ModelError, PictureError
from rimsight.inspection.decoding import Picture, PictureSource, load_frame, load_picture
from rimsight.inspection.detector import Detector
from rimsight.inspection.engine import Engine, only_tags, start_engine
from rimsight.inspection.judging import (
    Area,
    Harmless,
    camera_levels,
    camera_mask,
    hidden_complaint,
    refuse_for_crops,
    rules_by_label,
    with_waivers,
)
from rimsight.inspection.result import Defect, Evidence, ModelIdentity, Result, Tag, Verdict, printable
from rimsight.inspection.runtime import ProviderChoice
from rimsight.inspection.settings import InspectionSettings
from rimsight.inspection.tagger import load_tagger
from rimsight.model import layout
from rimsight.model.archive import ModelFile, open_model
from rimsight.model.records import read_optional_record
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.health import Health
from rimsight.vision.naming import Naming
from rimsight.vision.occlusion import without_glare

log = logging.getLogger(__name__)

FAULT = "inspection failed"


def is_fault(result: Result) -> bool:
    """Whether the software or the model failed, as opposed to the picture."""
    return (result.error or "").startswith(FAULT)


@dataclass(frozen=True)
class Recognition:
    features: Floats
    naming: Naming

    def as_defect(self, **place: Any) -> Defect:
        naming = self.naming
        evidence = Evidence(
            runner_up=naming.runner_up, nearest_example=naming.nearest_example, attributes=naming.attributes
        )
        confidence = round(naming.confidence, 4)
        return Defect(
            label=naming.label, basis=naming.basis, confidence=confidence, evidence=evidence, **place
        )


@dataclass(frozen=True)
class Findings:
    verdict: Verdict
    defects: tuple[Defect, ...] = ()
    score: float | None = None
    margin: Floats | None = None  # the heat map, less the threshold
    recognition: Recognition | None = None  # of a crop
    error: str | None = None
    visible: float | None = None
    tags: tuple[Tag, ...] = ()
    caption: str | None = None
    health: Health | None = None


@dataclass(frozen=True)
class Inspection:
    """A Result, with what is needed to draw or evaluate it."""

    result: Result
    picture: Picture | None
    margin: Floats | None
    recognition: Recognition | None
    health: Health | None  # of a whole frame that was judged


class Inspector:
    """A loaded model. Threads may share one."""

    def __init__(
        self,
        file: ModelFile,
        provider: ProviderChoice,
        threads: int | None,
        settings: InspectionSettings | None = None,
    ) -> None:
        self.manifest = manifest = file.manifest
        self.model = ModelIdentity(
            name=manifest.name, version=manifest.version, sha256=file.sha256, lessons=manifest.lessons
        )
        self._engine = start_engine(file, provider, threads) if manifest.backbone else None
        self._tagger = load_tagger(file, provider, threads) if manifest.tagger else None
        main = self._engine or self._tagger
        if main is None:
            raise ModelError("The model can neither name defects nor tag. Train it again.")
        self.provider, self.precision = main.provider, main.precision
        self._detector = self._engine.detector if self._engine else None
        self._harmless = read_optional_record(file, layout.HARMLESS, Harmless)
        self._apply(settings or InspectionSettings())

    def with_settings(self, settings: InspectionSettings) -> Self:
        """The same loaded model, for another camera or variant of the part."""
        other = copy.copy(self)
        other._apply(settings)
        return other

    def _apply(self, settings: InspectionSettings) -> None:
        self.settings = settings
        self.levels = camera_levels(self.settings, self.manifest.levels)
        self._mask = camera_mask(self.settings)
        if self._detector:
            self._area = Area(self.settings, self._detector)
            self._rules = rules_by_label(self.settings.rules, self.labels, self._harmless)
        else:
            refuse_for_crops(self.settings)

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise only_tags()
        return self._engine

    @property
    def labels(self) -> tuple[str, ...]:
        return self._engine.recogniser.labels if self._engine else ()

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        provider: ProviderChoice = "auto",
        threads: int | None = None,
        settings: InspectionSettings | None = None,
    ) -> Self:
        """Raises a RimsightError for a damaged file, a missing provider, or settings that do not fit."""
        with open_model(path) as file:
            return cls(file, provider, threads, settings)

    def inspect(
        self, image: PictureSource, source: str | None = None, mask: ArrayLike | None = None
    ) -> Result:
        """Takes a path, a file's bytes, or a grey, RGB or RGBA array. Any fault gives an `error` Result.

        `mask` has the picture's height and width, and is zero or False where it is hidden.
        """
        return self.examine(image, source, mask).result

    def examine(
        self, image: PictureSource, source: str | None = None, mask: ArrayLike | None = None
    ) -> Inspection:
        started = time.perf_counter()
        if source is None and isinstance(image, str | os.PathLike):
            source = os.fspath(image)
        picture = None
        try:
            picture = self._decode(image, mask)
            findings = self._findings(picture)
        except PictureError as refusal:
            findings = Findings("error", error=str(refusal))
        except Exception as fault:
            log.exception("Inspection failed")
            findings = Findings("error", error=f"{FAULT}: {type(fault).__name__}: {fault}")
        result = Result(
            source=source and printable(source),
            verdict=findings.verdict,
            score=findings.score,
            error=findings.error and printable(findings.error),
            defects=findings.defects,
            tags=findings.tags,
            caption=findings.caption,
            visible=findings.visible and round(findings.visible, 4),
            model=self.model,
            timing_ms={"total": round((time.perf_counter() - started) * 1000, 3)},
        )
        return Inspection(result, picture, findings.margin, findings.recognition, findings.health)

    def _decode(self, image: PictureSource, mask: ArrayLike | None) -> Picture:
        visible = self._mask
        if mask is not None:
            given = np.asarray(mask) != 0
            if given.ndim != 2 or (visible is not None and visible.shape != given.shape):
                raise PictureError(f"the mask's shape is {given.shape}: use the picture's height x width")
            visible = given if visible is None else given & visible
        if self._detector:
            return load_frame(image, self.levels, visible)
        readers = (self._engine and self._engine.features, self._tagger)
        return load_picture(image, self.levels, max(r.least_decoded_side for r in readers if r), visible)

    def _findings(self, picture: Picture) -> Findings:
        # Glare is hidden only from naming and tags: to the detector, a white spot may be the defect.
        legible = (
            without_glare(picture.pixels, picture.visible) if self.settings.mask_glare else picture.visible
        )
        if self._detector:
            findings = self._judge_frame(picture, legible, self._detector)
        else:
            findings = self._name_crop(picture, legible) if self._engine else Findings("not_judged")
            findings = replace(
                findings, visible=1.0 if picture.visible is None else float(picture.visible.mean())
            )
        if self._tagger is None:
            return findings
        tagging = self._tagger(picture.pixels, legible)
        return replace(findings, tags=tagging.tags, caption=tagging.caption)

    def _name_crop(self, picture: Picture, legible: Visible | None) -> Findings:
        recognition = self._recognise(picture.pixels, legible)
        defect = recognition.as_defect(box=(0, 0, picture.width, picture.height))
        return Findings("fail", (defect,), recognition=recognition)

    def _judge_frame(self, picture: Picture, legible: Visible | None, detector: Detector) -> Findings:
        found = detector.detect(picture, self._area.cells(picture))
        knows_good, scale = detector.settings.knows_good, self.settings.mm_per_pixel

        def score(heat: float) -> float | None:
            return detector.thresholds.score(heat) if knows_good else None

        def in_mm2(pixels: int) -> float | None:
            return scale and float(f"{pixels * scale**2:.6g}")

        named = [
            self._recognise(
                detector.crop(picture, region.box), detector.visible_in_crop(legible, region.box)
            ).as_defect(
                box=region.box,
                outline=region.outline,
                area_px=region.area,
                area_mm2=in_mm2(region.area),
                extent_px=region.extent,
                extent_mm2=in_mm2(region.extent),
                score=score(region.peak),
            )
            for region in found.regions
        ]
        defects = with_waivers(named, self._rules)
        margin, visible = found.heat - detector.thresholds.logit, self._area.visible_share(picture)
        if complaint := hidden_complaint(visible, found.blind, self.settings.most_hidden):
            return Findings("error", defects, margin=margin, error=complaint, visible=visible)
        rejected = found.count > sum(defect.waived for defect in defects)
        verdict: Verdict = "fail" if rejected else "pass" if knows_good else "not_judged"
        return Findings(
            verdict, defects, score(float(found.heat.max())), margin, visible=visible, health=found.health
        )

    def _recognise(self, crop: Pixels, visible: Visible | None) -> Recognition:
        features = self.engine.features(crop, visible)
        return Recognition(features, self.engine.recogniser.name(features, visible))
