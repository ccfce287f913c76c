"""Serves the handshake's registers over Modbus TCP, to the allowed clients alone."""

import asyncio
import logging
from collections.abc import Sequence

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice
from pymodbus.simulator.simcore import SimCore

from rimsight.alarms import Alarms
from rimsight.station.line.handshake import INPUT_REGISTERS, OUTPUT_START, Handshake
from rimsight.station.line.settings import PlcConfig
from rimsight.wakeup import Wakeup

_COILS, _DISCRETE_INPUTS, _INPUT_REGISTERS = (1, 5, 15), 2, 4
_BITS = 16
_RETRY_SECONDS = 1.0
_SILENT_SECONDS = 600  # a PLC that was switched off leaves its connection open
_ANY_UNIT = SimDevice(0, SimData(0, datatype=DataType.REGISTERS))


def _bits(register: int) -> list[bool]:
    return [bool(register >> place & 1) for place in range(_BITS)]


class _Registers(SimCore):
    def __init__(self, handshake: Handshake) -> None:
        super().__init__(_ANY_UNIT)
        self._handshake = handshake

    async def async_getValues(
        self, device_id: int, func_code: int, address: int, count: int = 1
    ) -> list[int] | list[bool] | ExcCodes:
        block: list[int] | list[bool]
        if func_code in _COILS:
            block = _bits(self._handshake.inputs[0])
        elif func_code == _DISCRETE_INPUTS:
            block = _bits(self._handshake.outputs()[0])
        elif address >= OUTPUT_START:
            block, address = self._handshake.outputs(), address - OUTPUT_START
        else:
            block = [] if func_code == _INPUT_REGISTERS else self._handshake.inputs
        return block[address : address + count] if address + count <= len(block) else ExcCodes.ILLEGAL_ADDRESS

    async def async_setValues(
        self, device_id: int, func_code: int, address: int, values: Sequence[int] | Sequence[bool]
    ) -> ExcCodes | None:
        if address + len(values) > (_BITS if func_code in _COILS else INPUT_REGISTERS):
            return ExcCodes.ILLEGAL_ADDRESS
        if func_code in _COILS:
            bits = _bits(self._handshake.inputs[0])
            bits[address : address + len(values)] = map(bool, values)
            address, values = 0, [sum(bit << place for place, bit in enumerate(bits))]
        self._handshake.write(address, values)
        return None


class _Server(ModbusTcpServer):
    def __init__(self, config: PlcConfig, handshake: Handshake, alarms: Alarms) -> None:
        super().__init__(_ANY_UNIT, address=(config.bind, config.port), max_silence=_SILENT_SECONDS)
        self.context = _Registers(handshake)
        self.config, self.alarms = config, alarms

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Client(self, None, None, None)


class _Client(ServerRequestHandler):
    server: _Server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        peer = transport.get_extra_info("peername")
        if peer and self.server.config.allows(peer[0]):
            self.server.alarms.clear("plc_client")
            super().connection_made(transport)
            return
        if peer:
            self.server.alarms.set("plc_client", f"Refused {peer[0]}, which is not in plc.allowed_clients.")
        transport.close()


class ModbusServer:
    """`run` has a thread of its own."""

    def __init__(self, config: PlcConfig, handshake: Handshake, alarms: Alarms) -> None:
        self._config, self._handshake, self._alarms = config, handshake, alarms
        self._stop = Wakeup()
        # It logs every malformed request and every retry, and the alarms say all that matters.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        self.has_tried = False

    def stop(self) -> None:
        self._stop.set()

    def run(self) -> None:
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        config, stopping = self._config, asyncio.Event()
        asyncio.get_running_loop().add_reader(self._stop.fileno(), stopping.set)
        server = _Server(config, self._handshake, self._alarms)
        # At boot, the address may not be up yet.
        while not stopping.is_set() and not await server.listen():
            self._alarms.set(
                "plc_address",
                f"Cannot listen on {config.bind}:{config.port}. Check that this PC has that address, that "
                "the port is free, and that this user may open it.",
            )
            self.has_tried = True
            await asyncio.sleep(_RETRY_SECONDS)
        self._alarms.clear("plc_address")
        self.has_tried = True
        await stopping.wait()
        await server.shutdown()
