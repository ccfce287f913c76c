"""One part, from its trigger to its verdict."""

import time
from dataclasses import dataclass, field

from rimsight.inspection.inspector import Inspector, is_fault
from rimsight.inspection.look import Look, combined, error_result
from rimsight.inspection.result import ModelIdentity, Result, new_result_id, utc_now
from rimsight.station.line.trigger import Asker, Code, Fault, Trigger

_STOPPED = "the station stopped before it gave a verdict"


@dataclass(eq=False)
class Part:
    trigger: Trigger
    asker: Asker
    number: int
    cutoff: float  # shortly before the deadline, to leave time for the commit
    recipe: str | None
    # By camera. They are chosen at the trigger, so a swap falls between two parts.
    inspectors: dict[str, Inspector]
    id: str = field(default_factory=new_result_id)
    triggered: str = field(default_factory=utc_now)
    captured: dict[str, float] = field(default_factory=dict)  # when each camera's frame arrived
    looks: dict[str, Look] = field(default_factory=dict)
    codes: list[Code] = field(default_factory=list)
    is_noted: bool = False
    is_closed: bool = False

    @property
    def is_due(self) -> bool:
        return len(self.looks) == len(self.inspectors) or time.monotonic() >= self.cutoff

    def view_name(self, camera: str) -> str:
        return camera if len(self.inspectors) > 1 else ""

    def fail(self, camera: str, fault: Fault) -> None:
        if not self.is_closed and camera not in self.looks:
            result = error_result(self.inspectors[camera].model, camera, fault.cause)
            self.looks[camera] = Look(result, camera=self.view_name(camera))
            self.codes.append(fault.code)

    def if_stopped(self) -> Result:
        """What the journal holds until the verdict takes its place."""
        return self._stamped(error_result(self._model, "+".join(self.inspectors), _STOPPED))

    def close(self) -> tuple[Result, Code]:
        for camera in self.inspectors:
            if camera in self.captured:
                self.fail(camera, Fault(Code.LATE, "the inspection did not finish by the deadline"))
            else:
                self.fail(camera, Fault(Code.CAMERA, "the camera gave no frame by the deadline"))
        self.is_closed = True
        self.looks = {camera: self.looks[camera] for camera in self.inspectors}
        result = combined(list(self.looks.values()))
        timing = {
            **result.timing_ms,
            "capture": self._since_trigger(max(self.captured.values(), default=self.trigger.at)),
            "cycle": self._since_trigger(time.monotonic()),
        }
        return self._stamped(result.model_copy(update={"timing_ms": timing})), self._code(result)

    @property
    def _model(self) -> ModelIdentity:
        return next(iter(self.inspectors.values())).model

    def _since_trigger(self, moment: float) -> float:
        return round((moment - self.trigger.at) * 1000, 3)

    def _stamped(self, result: Result) -> Result:
        names = {"part_id": self.trigger.part_id, "recipe": self.recipe, "inspection_id": self.number}
        return result.model_copy(update={"id": self.id, "time": self.triggered, **names})

    def _code(self, result: Result) -> Code:
        if self.codes:
            return self.codes[0]
        if any(is_fault(look.result) for look in self.looks.values()):
            return Code.INSPECTION
        return {"error": Code.PICTURE, "not_judged": Code.NOT_JUDGED}.get(result.verdict, Code.NONE)


def overruled(result: Result, fault: Fault | None) -> Result:
    """What was found stays listed, and an error keeps its first cause."""
    if fault is None or result.verdict == "error":
        return result
    return result.model_copy(update={"verdict": "error", "error": fault.cause, "score": None})
