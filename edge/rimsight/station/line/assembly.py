"""Puts a triggered line together from a station's settings, and starts and stops it in order."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from rimsight.alarms import Alarms
from rimsight.errors import missing_extra
from rimsight.sources.cameras.camera import Camera, camera_alarm
from rimsight.station.config import StationConfig
from rimsight.station.line.handshake import Condition, Handshake
from rimsight.station.line.ledger import Ledger
from rimsight.station.line.line import Line
from rimsight.station.line.pacing import Clock, Wire
from rimsight.station.line.plc_classes import class_warnings
from rimsight.station.recipes import Recipes
from rimsight.station.supervisor import Supervisor
from rimsight.station.workers import worker_count

_log = logging.getLogger("rimsight")
_OPEN_SECONDS = 20.0
_SWITCH_SECONDS = 0.0005  # a verdict passes through five threads, and each may have to wait this long


def require_modbus(config: StationConfig) -> None:
    if config.plc and not find_spec("pymodbus"):
        raise missing_extra("[plc]", "plc")


def build_line(config: StationConfig, recipes: Recipes, ledger: Ledger, alarms: Alarms) -> Line:
    require_modbus(config)
    for warning in class_warnings(config.plc, recipes):
        _log.warning("%s", warning)
    cameras = [Camera(camera, alarms) for camera in config.cameras]
    return Line(config.triggering, cameras, recipes, ledger, worker_count(config))


@contextmanager
def running_line(
    line: Line,
    config: StationConfig,
    supervisor: Supervisor,
    alarms: Alarms,
    condition: Callable[[], Condition],
) -> Iterator[None]:
    sys.setswitchinterval(_SWITCH_SECONDS)

    def wait_until(is_done: Callable[[], bool], seconds: float) -> None:
        end = time.monotonic() + seconds
        while not is_done() and time.monotonic() < end:
            time.sleep(0.01)

    def has_tried(camera: Camera) -> bool:
        return camera.is_ready or camera_alarm(camera.name) in alarms.active() or supervisor.is_stopping

    deadline = line.config.deadline_ms / 1000
    with ExitStack() as running:
        for camera in line.cameras:
            running.enter_context(supervisor.thread(f"camera {camera.name}", camera))
        running.enter_context(supervisor.thread("line", line, patience=deadline))
        wait_until(lambda: all(map(has_tried, line.cameras)), _OPEN_SECONDS)
        if config.plc:
            from rimsight.station.line.modbus import ModbusServer

            handshake = Handshake(line.trigger, condition, line.config.deadline_ms, config.plc.classes)
            server = ModbusServer(config.plc, handshake, alarms)
            running.enter_context(supervisor.thread("Modbus server", server))
            wait_until(lambda: server.has_tried or supervisor.is_stopping, _OPEN_SECONDS)
            # The PLC sees that the station is not ready, and can still read the last verdict.
            running.callback(wait_until, handshake.is_at_rest, deadline + 1)
            running.callback(line.refuse_triggers)
        elif line.config.kind == "hardware":
            for camera in line.cameras:
                running.enter_context(supervisor.thread(f"trigger of {camera.name}", Wire(line, camera)))
        elif line.config.kind != "mqtt":
            running.enter_context(supervisor.thread("trigger", Clock(line)))
        yield
