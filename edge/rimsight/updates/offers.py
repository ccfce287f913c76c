"""What an offer of a model, or its withdrawal, does to a station's state. Pure."""

from collections.abc import Collection

from rimsight.errors import UpdateError
from rimsight.updates.state import State, Update
from rimsight.updates.statements import ReleaseId
from rimsight.updates.trust import check_release


def offered(state: State, update: Update, trusted: Collection[str]) -> State:
    current, known = state.current, state.update
    if update.model == current.model:
        phase = "installed" if current.proven else "probation"
        return state.but(update=update).with_update(phase=phase, pointer=None)
    try:
        check_release(update.model, state, trusted)
    except UpdateError as error:
        return state.but(update=update).with_update(phase="refused", detail=str(error), pointer=None)
    if known and known.model == update.model and known.phase in ("checking", "held"):
        # Offering it again is no way round a hold: after a restart there may be no frames to compare on.
        state = state.with_update(key=update.key, pointer=update.pointer)
        is_lifted = update.pointer is not None and update.pointer.accept_changes
        return state.with_update(phase="checking", detail="") if is_lifted else state
    return state.but(update=update)


def withdrawn(state: State, model: ReleaseId, reason: str) -> State:
    """For a model that is not the running one: it is neither taken nor fallen back on."""
    spares = tuple(slot for slot in state.slots[1:] if slot.model != model)
    update = state.update
    # Another model's update goes on, and keeps its hold.
    if update is None or not update.is_open or update.model == model:
        update = Update(model=model, key=None, phase="rolled_back", detail=reason)
    return state.remembering(model, reason).but(slots=(state.current, *spares), update=update)
