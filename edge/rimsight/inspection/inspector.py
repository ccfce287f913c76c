"""The way of a frame: decode, check its health, find regions, name each, apply the rules."""

import logging
import os
import time
from dataclasses import dataclass
from typing import Any, Self

from rimsight.errors import PictureError
from rimsight.inspection.decoding import Picture, PictureSource, load_frame, load_picture
from rimsight.inspection.detector import Detector
from rimsight.inspection.engine import start_engine
from rimsight.inspection.judging import Area, camera_levels, refuse_for_crops, rules_by_label, with_waivers
from rimsight.inspection.result import Defect, Evidence, ModelIdentity, Result, Verdict, printable
from rimsight.inspection.runtime import ProviderChoice
from rimsight.inspection.settings import InspectionSettings
from rimsight.model.archive import ModelFile, open_model
from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.naming import Naming

log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Inspection:
    """A Result, with what is needed to draw or evaluate it."""

    result: Result
    picture: Picture | None
    margin: Floats | None
    recognition: Recognition | None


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
        self.engine = start_engine(file, provider, threads)
        self.provider = self.engine.provider
        self.precision = self.engine.precision
        self._settings = settings or InspectionSettings()
        self._levels = camera_levels(self._settings, manifest.levels)
        if self.engine.detector is not None:
            self._area = Area(self._settings, self.engine.detector)
            self._rules = rules_by_label(self._settings.rules, self.engine.recogniser.labels)
        else:
            refuse_for_crops(self._settings)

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

    def inspect(self, image: PictureSource, source: str | None = None) -> Result:
        """Takes a path, a file's bytes, or a grey or RGB array. Any fault gives an `error` Result."""
        return self.examine(image, source).result

    def examine(self, image: PictureSource, source: str | None = None) -> Inspection:
        started = time.perf_counter()
        if source is None and isinstance(image, str | os.PathLike):
            source = os.fspath(image)
        findings, picture, error = Findings("error"), None, None
        detector = self.engine.detector
        try:
            if detector:
                picture = load_frame(image, self._levels)
                findings = self._judge_frame(picture, detector)
            else:
                picture = load_picture(image, self._levels, self.engine.features.least_decoded_side)
                findings = self._name_crop(picture)
        except PictureError as refusal:
            error = str(refusal)
        except Exception as fault:
            log.exception("Inspection failed")
            error = f"inspection failed: {type(fault).__name__}: {fault}"
        result = Result(
            source=source and printable(source),
            verdict=findings.verdict,
            score=findings.score,
            error=error and printable(error),
            defects=findings.defects,
            model=self.model,
            timing_ms={"total": round((time.perf_counter() - started) * 1000, 3)},
        )
        return Inspection(result, picture, findings.margin, findings.recognition)

    def _name_crop(self, picture: Picture) -> Findings:
        recognition = self._recognise(picture.pixels)
        defect = recognition.as_defect(box=(0, 0, picture.width, picture.height))
        return Findings("fail", (defect,), recognition=recognition)

    def _judge_frame(self, picture: Picture, detector: Detector) -> Findings:
        found = detector.detect(picture, self._area.cells(picture))
        knows_good, scale = detector.settings.knows_good, self._settings.mm_per_pixel

        def score(heat: float) -> float | None:
            return detector.thresholds.score(heat) if knows_good else None

        def in_mm2(pixels: int) -> float | None:
            return scale and float(f"{pixels * scale**2:.6g}")

        named = [
            self._recognise(detector.crop(picture, region.box)).as_defect(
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
        rejected = found.count > sum(defect.waived for defect in defects)
        verdict: Verdict = "fail" if rejected else "pass" if knows_good else "not_judged"
        return Findings(
            verdict, defects, score(float(found.heat.max())), found.heat - detector.thresholds.logit
        )

    def _recognise(self, crop: Pixels) -> Recognition:
        features = self.engine.features(crop)
        return Recognition(features, self.engine.recogniser.name(features))
