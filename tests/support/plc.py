"""A PLC as docs/plc.md describes it, on a Modbus client that shares no code with the station's server."""

import struct
import time
from dataclasses import dataclass

from pyModbusTCP.client import ModbusClient

from tests.support.broker import free_port
from tests.support.waiting import wait_until

BITS = ["ready", "acknowledge", "busy", "valid", "pass", "fail", "error", "missed", "heartbeat", "alarm"]
TRIGGER, RESULT_ACKNOWLEDGE, CLEAR_MISSED = 1, 2, 4


def plc_table(**settings):
    return {"bind": "127.0.0.1", "port": free_port(), "allowed_clients": ["127.0.0.1"], **settings}


def request(control, part_id="", recipe=0):
    return [control, recipe, *struct.unpack(">16H", part_id.encode("latin-1").ljust(32, b"\0"))]


@dataclass(frozen=True)
class Outputs:
    bits: set
    heartbeat: int
    inspection_id: int
    code: int
    defect_class: int
    defects: int
    score: int
    missed: int
    recipe: int
    part_id: str

    @classmethod
    def of(cls, registers):
        state, heartbeat, high, low, *numbers = registers[:10]
        text = struct.pack(">16H", *registers[10:26]).rstrip(b"\0").decode("latin-1")
        bits = {name for place, name in enumerate(BITS) if state >> place & 1}
        return cls(bits, heartbeat, high << 16 | low, *numbers, text)


class Plc:
    def __init__(self, table, scan_seconds=0.002):
        self.client = ModbusClient(table["bind"], table["port"], timeout=30)
        self._scan_seconds = scan_seconds

    def read(self):
        registers = self.client.read_input_registers(100, 26)
        assert registers, self.client.last_error_as_txt
        return Outputs.of(registers)

    def write(self, control, part_id="", recipe=0):
        assert self.client.write_multiple_registers(0, request(control, part_id, recipe))

    def wait_for(self, bit):
        return wait_until(
            lambda: outputs if bit in (outputs := self.read()).bits else None, explain=self.read
        )

    def inspect(self, part_id, recipe=0):
        """The verdict's registers, and the milliseconds from before the trigger until they were read."""
        started = time.perf_counter()
        self.write(TRIGGER, part_id, recipe)
        while "valid" not in (outputs := self.read()).bits:
            assert not outputs.bits & {"pass", "fail", "ready"}
            time.sleep(self._scan_seconds)
        milliseconds = (time.perf_counter() - started) * 1000
        self.write(RESULT_ACKNOWLEDGE)
        self.write(0)
        return outputs, milliseconds
