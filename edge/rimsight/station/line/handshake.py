"""The PLC's registers and what each write to them means. docs/plc.md has the map and the timing.

The result registers only ever show the verdict of the latest trigger, so an earlier part's pass cannot be
read as this part's. The deadline is checked at each read, so it holds even if the rest of the station hangs.
"""

import struct
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntFlag, auto

from rimsight.inspection.result import Result
from rimsight.names import class_key
from rimsight.station.line.trigger import Code, Fault, Trigger

_PART_ID_REGISTERS = 16
INPUT_REGISTERS = 2 + _PART_ID_REGISTERS  # control, recipe, part id
OUTPUT_START = 100
_OTHER_CLASS = _HIGHEST = 0xFFFF
_READING_SECONDS = 0.5
_LATE = Fault(Code.LATE, "the verdict was not stored by the deadline, so the PLC got an error")
_OVERTAKEN = Fault(Code.MISSED, "the PLC triggered again before this verdict was ready")
_WHILE_BUSY = Fault(Code.MISSED, "the trigger came while the station was busy with the part before")


class Control(IntFlag):
    TRIGGER = auto()
    RESULT_ACKNOWLEDGE = auto()
    CLEAR_MISSED = auto()


class State(IntFlag):
    READY = auto()
    ACKNOWLEDGE = auto()
    BUSY = auto()
    RESULT_VALID = auto()
    PASS = auto()
    FAIL = auto()
    ERROR = auto()
    MISSED_TRIGGER = auto()
    HEARTBEAT = auto()
    ALARM = auto()


@dataclass(frozen=True)
class Condition:
    is_ready: bool
    has_alarm: bool
    heartbeat: int


@dataclass(eq=False)
class _Cycle:
    """One trigger, as the PLC sees it."""

    lock: threading.RLock
    inputs: list[int]
    deadline: float
    number: int = 0
    is_durable: bool = False
    is_read: bool = False
    code: Code | None = None
    result: Result | None = None
    refusal: Fault | None = None

    def note_durable(self) -> None:
        self.is_durable = True

    def why_not(self) -> Fault | None:
        with self.lock:
            return None if self.is_open() else self.refusal

    def take(self, result: Result, code: Code) -> Fault | None:
        with self.lock:
            if self.is_open():
                self.result, self.code = result, code
            return self.refusal

    def is_open(self) -> bool:
        if self.code is None and time.monotonic() >= self.deadline:
            self.refuse(_LATE)
        return self.code is None

    def refuse(self, fault: Fault) -> None:
        self.code, self.refusal = fault.code, fault


class Handshake:
    def __init__(
        self,
        trigger: Callable[[Trigger], int],
        condition: Callable[[], Condition],
        deadline_ms: float,
        classes: Sequence[str],
    ) -> None:
        self._trigger, self._condition, self._seconds = trigger, condition, deadline_ms / 1000
        self._classes = {class_key(label): number for number, label in enumerate(classes, 1)}
        self._lock = threading.RLock()
        self.inputs = [0] * INPUT_REGISTERS
        self._cycle: _Cycle | None = None
        self._missed = 0

    def write(self, address: int, values: Sequence[int]) -> None:
        """All values are in place before a bit acts, so one request can carry a part id and its trigger."""
        before = self.inputs[0]
        self.inputs[address : address + len(values)] = values
        rising = self.inputs[0] & ~before
        with self._lock:
            if rising & Control.CLEAR_MISSED:
                self._missed = 0
            if rising & Control.RESULT_ACKNOWLEDGE and self._cycle and not self._cycle.is_open():
                self._cycle.is_read = True
        if rising & Control.TRIGGER:
            self._begin()

    def outputs(self) -> list[int]:
        condition = self._condition()
        with self._lock:
            cycle = self._cycle
            is_busy = bool(cycle and cycle.is_open())
            shown = cycle if cycle and not is_busy and not cycle.is_read else None
            is_taken = bool(cycle and (cycle.is_durable or not is_busy))
        result = shown and shown.result
        passed = bool(result and result.verdict == "pass")
        flags = {
            State.READY: condition.is_ready and not is_busy,
            State.ACKNOWLEDGE: is_taken and self.inputs[0] & Control.TRIGGER,
            State.BUSY: is_busy,
            State.RESULT_VALID: shown,
            State.PASS: passed,
            State.FAIL: shown and not passed,
            State.ERROR: shown and shown.code,
            State.MISSED_TRIGGER: self._missed,
            State.HEARTBEAT: condition.heartbeat % 2,
            State.ALARM: condition.has_alarm,
        }
        defects = [defect for defect in result.defects if not defect.waived] if result else []
        return [
            sum(flag for flag, is_set in flags.items() if is_set),
            condition.heartbeat & _HIGHEST,
            *divmod(cycle.number if cycle else 0, _HIGHEST + 1),
            int(shown.code or 0) if shown else 0,
            self._classes.get(defects[0].label, _OTHER_CLASS) if defects else 0,
            len(defects),
            round(min((result.score or 0) * 1000, _HIGHEST)) if result else 0,
            min(self._missed, _HIGHEST),
            *(cycle.inputs[1:] if cycle else [0] * (INPUT_REGISTERS - 1)),
        ]

    def is_at_rest(self) -> bool:
        """Whether the PLC has acknowledged the last verdict, or has had time to read it."""
        cycle = self._cycle
        return cycle is None or cycle.is_read or time.monotonic() > cycle.deadline + _READING_SECONDS

    def _begin(self) -> None:
        now = time.monotonic()
        cycle = _Cycle(self._lock, self.inputs.copy(), now + self._seconds)
        with self._lock:
            if self._cycle and self._cycle.is_open():
                self._cycle.refuse(_OVERTAKEN)
                cycle.refuse(_WHILE_BUSY)
                self._missed += 1
            self._cycle = cycle
        _, recipe, *text = cycle.inputs
        part_id = struct.pack(f">{len(text)}H", *text).partition(b"\0")[0].decode("latin-1").strip()
        cycle.number = self._trigger(Trigger(part_id or None, recipe or None, cycle.refusal, cycle, now))
