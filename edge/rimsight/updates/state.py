"""All that a station remembers about its models, and the steps between states. No I/O."""

from typing import Any, Literal, Self

from pydantic import Field

from rimsight.updates.shadow import Shadow
from rimsight.updates.statements import Hex32, Pointer, Record, ReleaseId

STATE_FORMAT = 2  # 1 has no `shadows`
_KEPT_MODELS = 3
_REMEMBERED_MODELS = 200

Phase = Literal["fetching", "checking", "held", "probation", "installed", "refused", "rolled_back"]


class Taught(Record):
    sha256: Hex32  # of the file with the lessons applied
    lessons: tuple[str, ...]
    lost: str | None = None  # why one of them was left out


class Slot(Record):
    model: ReleaseId
    key: Hex32 | None = None  # None for the model that station.toml names, which stays where it is
    taught: Taught | None = None
    proven: bool = True

    @property
    def lessons(self) -> tuple[str, ...]:
        return self.taught.lessons if self.taught else ()


class Update(Record):
    """The latest model that was offered, and what became of it."""

    model: ReleaseId
    key: Hex32 | None
    phase: Phase
    detail: str = ""
    pointer: Pointer | None = None
    hurried: bool = False  # a person ended its wait for frames
    approved: bool = False  # a person saw the doubts about it
    shadow: Shadow | None = None

    @property
    def is_open(self) -> bool:
        return self.phase in ("fetching", "checking", "held")


class State(Record):
    format: int = STATE_FORMAT
    generation: int = 0
    configured: Hex32  # the hash of the model that station.toml named
    slots: tuple[Slot, ...]  # the one that runs, then those to fall back on
    deaths: int = 0  # runs on probation that have not ended in a clean stop, this one included
    lessons: tuple[str, ...] = ()
    hold: bool = False
    update: Update | None = None
    failed: dict[Hex32, str] = Field(default={})
    shadows: dict[Hex32, Shadow] = Field(default={})  # of held models, which outlast other offers
    newest: dict[Hex32, ReleaseId] = Field(default={})  # installed, by signer
    counters: dict[str, int] = Field(default={})
    added_keys: dict[Hex32, Hex32] = Field(default={})  # each with the key that vouches for it
    # Added keys that revoked others, each with the root that it came from.
    heirs: dict[Hex32, Hex32] = Field(default={})
    revoked_keys: tuple[Hex32, ...] = ()

    @property
    def current(self) -> Slot:
        return self.slots[0]

    @property
    def lacks_lessons(self) -> bool:
        return self.current.lessons != self.lessons

    @property
    def was_updated(self) -> bool:
        """Whether the current model may differ from the one that the settings were written for."""
        return bool(self.current.key) or self.lacks_lessons

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_update(self, **changes: Any) -> Self:
        assert self.update is not None
        return self.but(update=self.update.model_copy(update=changes))

    def with_current(self, **changes: Any) -> Self:
        return self.but(slots=(self.current.model_copy(update=changes), *self.slots[1:]))

    def running(self, slot: Slot) -> Self:
        """Models that never finished their probation give way first, so that a proven one is always kept."""
        others = [each for each in self.slots if each.model != slot.model]
        if len(others) >= _KEPT_MODELS:
            others.remove(next((each for each in reversed(others) if not each.proven), others[-1]))
        newest = {**self.newest, slot.key: slot.model} if slot.key else self.newest
        return self.but(slots=(slot, *others), newest=newest, deaths=int(not slot.proven))

    def remembering(self, model: ReleaseId, reason: str) -> Self:
        return self.but(failed=dict([*self.failed.items(), (model.sha256, reason)][-_REMEMBERED_MODELS:]))

    def holding(self, model: ReleaseId, reason: str, shadow: Shadow) -> Self:
        shadows = dict([*self.shadows.items(), (model.sha256, shadow)][-_REMEMBERED_MODELS:])
        return self.with_update(phase="held", detail=reason, shadow=shadow).but(shadows=shadows)

    def left_for(self, slots: tuple[Slot, ...], reason: str) -> Self:
        """After the current model is given up. An update that is under way goes on."""
        left = self.current
        update = self.update
        if update is None or not update.is_open:
            shadow = update.shadow if update and update.model == left.model else None
            update = Update(model=left.model, key=left.key, phase="rolled_back", detail=reason, shadow=shadow)
        return self.but(slots=slots, deaths=int(not slots[0].proven), update=update)


def with_configured(stored: State | None, model: ReleaseId) -> State:
    """Putting another model into station.toml is a decision made at the station, so it wins."""
    if stored is None:
        return State(configured=model.sha256, slots=(Slot(model=model),))
    if stored.configured == model.sha256:
        return stored
    signed = tuple(slot for slot in stored.slots if slot.key)
    return stored.but(configured=model.sha256, slots=signed, update=None).running(Slot(model=model))
