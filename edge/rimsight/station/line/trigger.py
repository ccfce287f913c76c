"""A request for one verdict, and the ways in which it can go wrong."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr, ValidationError

from rimsight import limits
from rimsight.inspection.result import Result
from rimsight.station.topics import command_json


class Code(IntEnum):
    """The PLC's error codes."""

    NONE = 0
    CAMERA = 1
    PICTURE = 2
    INSPECTION = 3
    LATE = 4
    MISSED = 5
    RECIPE = 6
    JOURNAL = 7
    NOT_JUDGED = 8
    TRIGGER = 9


@dataclass(frozen=True)
class Fault:
    code: Code
    cause: str


class Asker(Protocol):
    """Waits for one trigger's verdict."""

    def note_durable(self) -> None:
        """From now on the trigger gets a Result even if the station is killed."""

    def why_not(self) -> Fault | None:
        """If it is already too late for a verdict to be acted on."""

    def take(self, result: Result, code: Code) -> Fault | None:
        """Returns why not, if the verdict comes too late."""


@dataclass(frozen=True)
class Deadline:
    """The asker of a trigger whose verdict is read from the journal."""

    at: float

    def note_durable(self) -> None:
        pass

    def why_not(self) -> Fault | None:
        is_late = time.monotonic() >= self.at
        return Fault(Code.LATE, "the verdict was not stored by the deadline") if is_late else None

    def take(self, result: Result, code: Code) -> Fault | None:
        return self.why_not()


@dataclass(frozen=True)
class Trigger:
    part_id: str | None = None
    recipe: str | int | None = None
    fault: Fault | None = None
    asker: Asker | None = None
    at: float = field(default_factory=time.monotonic)


class _NamedPart(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    part_id: str | None = Field(default=None, max_length=limits.PART_ID_CHARACTERS)


class _Command(_NamedPart):
    # A misspelt recipe must not get the part judged by another.
    model_config = ConfigDict(extra="forbid")

    recipe: StrictInt | StrictStr | None = None


def _unreadable(cause: str) -> Fault:
    example = '{"part_id": "A-771", "recipe": "hub-17"}'
    return Fault(Code.TRIGGER, f"the trigger cannot be read ({cause}); write it as {example}")


def trigger_from_mqtt(payload: bytes) -> Trigger:
    """Even one that cannot be read gets a verdict, since someone is waiting for it, by its part id."""
    if len(payload) > limits.COMMAND_BYTES:
        return Trigger(fault=_unreadable(f"it is over {limits.COMMAND_BYTES:,} bytes"))
    text = command_json(payload) or b"{}"
    try:
        command = _Command.model_validate_json(text)
    except ValidationError as error:
        mistake = error.errors()[0]
        fault = _unreadable(": ".join([*map(str, mistake["loc"][:1]), mistake["msg"]]))
        with suppress(ValidationError):
            return Trigger(_NamedPart.model_validate_json(text).part_id or None, fault=fault)
        return Trigger(fault=fault)
    return Trigger(command.part_id or None, command.recipe)
