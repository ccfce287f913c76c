"""Where one station stands in a rollout. Pure."""

from dataclasses import dataclass
from typing import Literal

from rimsight.fleet.answers import Sent, answer, refusal_of
from rimsight.fleet.view import Station, opened
from rimsight.station import topics
from rimsight.updates.keys import short
from rimsight.updates.statements import ReleaseId, Rollback

Stage = Literal[
    "queued",
    "offered",
    "fetching",
    "checking",
    "probation",
    "installed",
    "held",
    "offline",
    "unable",
    "failed",
]
UNDER_WAY: tuple[Stage, ...] = ("offered", "fetching", "checking", "probation")


@dataclass(frozen=True)
class Standing:
    stage: Stage
    detail: str = ""


def standing(station: Station, model: ReleaseId, signer: str, sent: Sent | None) -> Standing:
    report = station.report
    update = report.update if report and report.update and report.update.model == model else None
    reply = answer(station, sent) if sent else "none"
    # A station never takes back a model that it rolled back, so this holds however old the report is.
    if update and update.phase == "rolled_back":
        return Standing("failed", f"It rolled back. {update.detail}")
    if isinstance(order := opened(station.desired)[0], Rollback) and order.model == model:
        return Standing("failed", "It has an order to roll this release back.")
    if reply == "replaced":
        return Standing("failed", "Someone else has sent it another order.")
    if sent and reply == "refused":
        return Standing("failed", f"It refused the order. {refusal_of(station, sent.line)}")
    if update and reply == "obeyed" and update.phase == "refused":
        return Standing("failed", f"It refused the model. {update.detail}")
    if report and report.running == model and not report.on_probation:
        return Standing("installed")
    if station.unreadable & {topics.STATUS, topics.MODEL_STATE}:
        return Standing("unable", "What it reports cannot be read.")
    if not station.is_online:
        return Standing("offline", "" if station.has_spoken else "This broker has never heard from it.")
    if report and report.running == model:
        return Standing("probation", f"Parts judged so far: {report.since.results}.")
    if update and reply == "obeyed" and update.phase in ("fetching", "checking", "held"):
        return Standing(update.phase, update.detail)
    if sent:
        return Standing("offered")
    obstacle = _obstacle(station, model, signer)
    return Standing("unable", obstacle) if obstacle else Standing("queued")


def _obstacle(station: Station, model: ReleaseId, signer: str) -> str | None:
    """A refusal that can be foreseen says nothing about the model, so it should not halt the others."""
    report = station.report
    if report is None:
        return "Its updates are off. Put a public key into updates.trusted_keys in its station.toml."
    if signer not in report.trusted_keys:
        return f"It does not trust the key {short(signer)}. Add it with `rimsight keys`."
    if report.running.name != model.name:
        return f"It runs another model, {report.running.name}."
    may_go_lower = station.status is not None and "model_untrusted" in station.status.alarms
    if report.running.release >= model.release and not may_go_lower:
        return f"It runs {report.running} already. Sign with a higher --release."
    return None
