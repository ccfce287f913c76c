"""The payload of model/state."""

from pydantic import BaseModel

from rimsight.updates.shadow import Shadow
from rimsight.updates.state import Phase
from rimsight.updates.statements import ReleaseId


class Rates(BaseModel):
    results: int = 0
    rejects: int = 0  # fails and errors


class Progress(BaseModel):
    model: ReleaseId
    phase: Phase
    detail: str = ""
    shadow: Shadow | None = None


class RefusedOrder(BaseModel):
    sha256: str  # of the signed line
    reason: str


class UpdateReport(BaseModel):
    format: int = 1
    running: ReleaseId
    previous: ReleaseId | None = None  # what a rollback would run
    on_probation: bool = False
    hold: bool = False
    lessons: int = 0
    update: Progress | None = None
    refused_order: RefusedOrder | None = None
    before: Rates = Rates()  # the last results before the swap
    since: Rates = Rates()  # those of the running model's probation
    counters: dict[str, int] = {}
    trusted_keys: list[str] = []
