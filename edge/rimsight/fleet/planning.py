"""A rollout's next step: reports in, a decision out. Pure."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from rimsight.fleet.rejects import reject_jump
from rimsight.fleet.standing import UNDER_WAY, Standing
from rimsight.fleet.view import Station
from rimsight.updates.statements import ReleaseId


@dataclass(frozen=True)
class Policy:
    canaries: int
    wave_size: int
    reject_rise: float  # the tolerated one, as a share of all parts
    chosen_canaries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    """`canaries`, `wave` and `absent` offer the model to `names`. `wait` waits for them."""

    step: Literal["canaries", "wave", "absent", "wait", "halt", "end"]
    names: tuple[str, ...] = ()
    reason: str = ""


def decide(
    model: ReleaseId,
    policy: Policy,
    stations: Mapping[str, Station],
    standings: Mapping[str, Standing],
    offered: Collection[str],
    canaries: Collection[str],
) -> Decision:
    if reason := _reason_to_halt(model, policy, stations, standings, canaries):
        return Decision("halt", reason=reason)

    def at(*stages: str) -> tuple[str, ...]:
        return tuple(name for name, standing in standings.items() if standing.stage in stages)

    if busy := at(*UNDER_WAY):
        return Decision("wait", busy)
    queued, passed = at("queued"), at("installed")
    if unproven := [name for name in policy.chosen_canaries if name not in passed]:
        return Decision("canaries", tuple(unproven))
    # Stations that took the model in an earlier run have been its canaries.
    if not policy.chosen_canaries and len(passed) < policy.canaries:
        fit = [name for name in queued if _can_be_canary(stations[name])]
        fit.sort(key=lambda name: _rank(stations[name], model))
        if fit:
            return Decision("canaries", tuple(fit[: policy.canaries - len(passed)]))
        if not passed:
            if hoped := at("queued", "offline"):
                return Decision("wait", hoped, "for a canary that is online, ready and not on hold")
            return Decision("end")
    if queued:
        return Decision("wave", queued[: policy.wave_size])
    # Last, since nobody may be watching when these come back.
    if absent := tuple(name for name in at("offline") if name not in offered):
        return Decision("absent", absent)
    return Decision("wait", at("offline"), "to come online") if at("offline") else Decision("end")


def _reason_to_halt(
    model: ReleaseId,
    policy: Policy,
    stations: Mapping[str, Station],
    standings: Mapping[str, Standing],
    canaries: Collection[str],
) -> str | None:
    for name, standing in standings.items():
        if standing.stage == "failed":
            return f"{name}: {standing.detail}"
        is_canary = name in canaries or name in policy.chosen_canaries
        if is_canary and standing.stage in ("held", "offline", "unable"):
            trouble = {"held": "holds the model", "offline": "went offline", "unable": "cannot go on"}
            return f"The canary {name} {trouble[standing.stage]}. {standing.detail}".rstrip()
    rates = {
        name: (report.before, report.since)
        for name, station in stations.items()
        if (report := station.report) and report.running == model
    }
    return reject_jump(rates, policy.reject_rise)


def _can_be_canary(station: Station) -> bool:
    return bool(station.status and station.status.ready and station.report and not station.report.hold)


def _rank(station: Station, model: ReleaseId) -> bool:
    """A station that has met the model goes first, so that running again is no way round its objection."""
    return not (station.report and station.report.update and station.report.update.model == model)
