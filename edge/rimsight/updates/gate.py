"""Why a model that works should still wait for a person."""

from rimsight.updates.keeper import Keeper
from rimsight.updates.shadow import Shadow
from rimsight.updates.state import State
from rimsight.updates.trial import Findings

HOLD_SWITCH = "The plant's hold switch is on."


def doubts_about(findings: Findings, keeper: Keeper) -> list[str]:
    doubts = [f"It cannot take a lesson. {lost}" for lost in findings.lost_lessons[:1]]
    # A part that the plant's own rules already waive is no reject.
    missed = [
        miss.name
        for miss in findings.misses
        if not (miss.is_waived and keeper.inspector.inspect(miss.path).verdict == "pass")
    ]
    if missed:
        doubts.append(f"It would miss {len(missed)} of the confirmed rejects, such as {missed[0]}.")
    if keeper.state.current.key is None and keeper.configured_was_taught:
        doubts.append("The model in station.toml was taught lessons of which this station has no pictures.")
    return doubts


def objection(state: State, doubts: list[str], shadow: Shadow, most_disagreement: float) -> str | None:
    assert state.update is not None
    accepted = state.update.pointer is not None and state.update.pointer.accept_changes
    if shadow.disagreement > most_disagreement and not accepted:
        doubts = [*doubts, str(shadow)]
    if doubts and not state.update.approved:
        return " ".join([*doubts, "To take it all the same, run `rimsight approve`."])
    return HOLD_SWITCH if state.hold else None
