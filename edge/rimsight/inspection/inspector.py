"""The way of a frame: decode, run the network, name what is there."""

import logging
import os
import time
from typing import Self

import numpy as np

from rimsight.errors import PictureError
from rimsight.inspection.decoding import Picture, PictureSource, load_picture
from rimsight.inspection.engine import start_engine
from rimsight.inspection.result import Defect, Evidence, ModelIdentity, Result, Verdict, printable
from rimsight.inspection.runtime import ProviderChoice
from rimsight.model.archive import ModelFile, open_model

log = logging.getLogger(__name__)


class Inspector:
    """A loaded model. Threads may share one."""

    def __init__(self, file: ModelFile, provider: ProviderChoice, threads: int | None) -> None:
        self.manifest = manifest = file.manifest
        self.model = ModelIdentity(
            name=manifest.name, version=manifest.version, sha256=file.sha256, lessons=manifest.lessons
        )
        self.engine = start_engine(file, provider, threads)
        self.provider = self.engine.provider
        self.precision = self.engine.precision

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], provider: ProviderChoice = "auto", threads: int | None = None
    ) -> Self:
        """Raises ModelError for a damaged file, and ProviderError for a provider that cannot run here."""
        with open_model(path) as file:
            return cls(file, provider, threads)

    def inspect(self, image: PictureSource, source: str | None = None) -> Result:
        """Takes a path, a file's bytes, or a grey or RGB array. Any fault gives an `error` Result."""
        started = time.perf_counter()
        if source is None and isinstance(image, str | os.PathLike):
            source = os.fspath(image)
        verdict: Verdict = "error"
        defects: tuple[Defect, ...] = ()
        error = None
        try:
            picture = load_picture(image, self.manifest.levels, self.engine.features.least_decoded_side)
            verdict, defects = "fail", (self._name(picture),)
        except PictureError as refusal:
            error = str(refusal)
        except Exception as fault:
            log.exception("Inspection failed")
            error = f"inspection failed: {type(fault).__name__}: {fault}"
        return Result(
            source=source and printable(source),
            verdict=verdict,
            error=error and printable(error),
            defects=defects,
            model=self.model,
            timing_ms={"total": round((time.perf_counter() - started) * 1000, 3)},
        )

    def _name(self, picture: Picture) -> Defect:
        features = self.engine.features(picture.pixels)
        if not np.isfinite(features).all():
            raise FloatingPointError("the network's output is not finite")
        naming = self.engine.recogniser.name(features)
        return Defect(
            label=naming.label,
            basis=naming.basis,
            confidence=round(naming.confidence, 4),
            box=(0, 0, picture.width, picture.height),
            evidence=Evidence(
                runner_up=naming.runner_up,
                nearest_example=naming.nearest_example,
                attributes=naming.attributes,
            ),
        )
