"""One picture with its Result, and the one verdict that several cameras' pictures give a part."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2

from rimsight import limits
from rimsight.inspection.inspector import FAULT, Inspector
from rimsight.inspection.result import ModelIdentity, Result, Verdict, View
from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.health import Health

_log = logging.getLogger("rimsight")
_WORST_FIRST: tuple[Verdict, ...] = ("error", "fail", "not_judged", "pass")


@dataclass(frozen=True)
class Look:
    result: Result
    picture: bytes | Pixels = field(default=b"", repr=False)  # a file's bytes, or a camera's frame
    margin: Floats | None = field(default=None, repr=False)
    camera: str = ""  # if the station has several
    health: Health | None = None

    @property
    def size(self) -> int:
        return len(self.picture) if isinstance(self.picture, bytes) else self.picture.nbytes

    def as_file(self, suffix: str) -> bytes:
        """A file's own bytes; a camera's frame in the format of `suffix`."""
        if isinstance(self.picture, bytes):
            return self.picture
        pixels = self.picture if self.picture.ndim == 2 else cv2.cvtColor(self.picture, cv2.COLOR_RGB2BGR)
        return cv2.imencode(suffix, pixels)[1].tobytes()


@dataclass(frozen=True)
class Outcome:
    """A part's Result as the journal has it, and what that rests on."""

    result: Result
    looks: Sequence[Look]


def error_result(model: ModelIdentity, source: str, cause: str) -> Result:
    return Result(verdict="error", error=cause, source=source, model=model, timing_ms={"total": 0})


def look_at(inspector: Inspector, picture: bytes | Pixels, source: str, camera: str = "") -> Look:
    """Never raises: a picture that did would stop the station again at every start."""
    try:
        inspection = inspector.examine(picture, source)
    except Exception as error:
        _log.exception("Inspecting %r failed", source)
        return Look(error_result(inspector.model, source, f"{FAULT}: {error!r}"), picture, None, camera)
    return Look(inspection.result, picture, inspection.margin, camera, inspection.health)


def combined(looks: Sequence[Look]) -> Result:
    """A part passes only if every view does."""
    if len(looks) == 1:
        return looks[0].result
    results = {look.camera: look.result for look in looks}
    defects = [d.model_copy(update={"camera": name}) for name, r in results.items() for d in r.defects]
    tags = sorted((tag for result in results.values() for tag in result.tags), key=lambda tag: tag.score)
    verdict = min((result.verdict for result in results.values()), key=_WORST_FIRST.index)
    scores = [result.score for result in results.values() if result.score is not None]
    return Result(
        source="+".join(results),
        verdict=verdict,
        score=None if verdict == "error" else max(scores, default=None),
        error="; ".join(f"{name}: {r.error}" for name, r in results.items() if r.error) or None,
        defects=tuple(sorted(defects, key=lambda d: -(d.score or d.confidence))[: limits.DEFECTS]),
        tags=tuple(sorted({tag.tag: tag for tag in tags}.values(), key=lambda tag: -tag.score)),
        views=tuple(
            View(camera=name, verdict=r.verdict, score=r.score, error=r.error, model=r.model)
            for name, r in results.items()
        ),
        model=looks[0].result.model,
        timing_ms={"total": max(result.timing_ms["total"] for result in results.values())},
    )
