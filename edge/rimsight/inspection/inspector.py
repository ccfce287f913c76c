"""The way of a frame: decode, check its health, find regions, name each, apply the rules."""

import logging
import os
import time
from dataclasses import dataclass
from typing import Any, Self

from rimsight.errors import ConfigError, PictureError
from rimsight.inspection.decoding import Picture, PictureSource, load_picture
from rimsight.inspection.detector import Detector
from rimsight.inspection.engine import start_engine
from rimsight.inspection.judging import Area, rules_by_label, with_waivers
from rimsight.inspection.result import Defect, Evidence, ModelIdentity, Result, Verdict, printable
from rimsight.inspection.runtime import ProviderChoice
from rimsight.inspection.settings import InspectionSettings
from rimsight.model.archive import ModelFile, open_model
from rimsight.vision.arrays import Floats, Pixels

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    verdict: Verdict
    defects: tuple[Defect, ...] = ()
    score: float | None = None
    margin: Floats | None = None  # the heat map, less the threshold


@dataclass(frozen=True)
class Inspection:
    """A Result, with what is needed to draw it."""

    result: Result
    picture: Picture | None
    margin: Floats | None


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
        if self.engine.detector is not None:
            self._area = Area(self._settings, self.engine.detector)
            self._rules = rules_by_label(self._settings.rules, self.engine.recogniser.labels)
        elif self._settings != InspectionSettings():
            raise ConfigError("Masks, a scale and rules need a model of whole frames; this one names crops.")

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
            least_side = 0 if detector else self.engine.features.least_decoded_side
            picture = load_picture(image, self.manifest.levels, least_side)
            findings = self._judge_frame(picture, detector) if detector else self._name_crop(picture)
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
        return Inspection(result, picture, findings.margin)

    def _name_crop(self, picture: Picture) -> Findings:
        return Findings("fail", (self._named(picture.pixels, box=(0, 0, picture.width, picture.height)),))

    def _judge_frame(self, picture: Picture, detector: Detector) -> Findings:
        found = detector.detect(picture, self._area.cells(picture))
        knows_good, scale = detector.settings.knows_good, self._settings.mm_per_pixel

        def score(heat: float) -> float | None:
            return detector.thresholds.score(heat) if knows_good else None

        named = [
            self._named(
                detector.crop(picture, region.box),
                box=region.box,
                outline=region.outline,
                area_px=region.area,
                area_mm2=scale and float(f"{region.area * scale**2:.6g}"),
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

    def _named(self, crop: Pixels, **place: Any) -> Defect:
        naming = self.engine.recogniser.name(self.engine.features(crop))
        evidence = Evidence(
            runner_up=naming.runner_up, nearest_example=naming.nearest_example, attributes=naming.attributes
        )
        confidence = round(naming.confidence, 4)
        return Defect(
            label=naming.label, basis=naming.basis, confidence=confidence, evidence=evidence, **place
        )
