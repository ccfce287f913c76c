"""The way of a triggered part: capture on every camera, inspect, commit, and answer by the deadline."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import takewhile

from rimsight import limits
from rimsight.errors import CameraError, ConfigError
from rimsight.inspection.look import look_at
from rimsight.sources.cameras.camera import Camera, Shot
from rimsight.station.line.ledger import Ledger
from rimsight.station.line.part import Part
from rimsight.station.line.settings import TriggerConfig
from rimsight.station.line.trigger import Code, Deadline, Fault, Trigger
from rimsight.station.recipes import Recipes
from rimsight.station.workers import Busy
from rimsight.vision.arrays import Pixels

_TICK_SECONDS = 0.5
_COMMIT_SECONDS = 0.025
_OVERTAKEN = Fault(Code.MISSED, "the next trigger came before the camera was free")
_NO_EDGE_YET = Fault(Code.MISSED, "two parts waited for one edge on the trigger line")
_STOPPING = Fault(Code.MISSED, "the trigger came while the station was stopping")
_TOO_FAST = Fault(Code.MISSED, "triggers come faster than the station inspects")


class Line:
    """`run` has a thread of its own, which gives the verdicts in the order of their triggers."""

    def __init__(
        self, config: TriggerConfig, cameras: Sequence[Camera], recipes: Recipes, ledger: Ledger, workers: int
    ) -> None:
        self.config, self.cameras, self.ledger = config, cameras, ledger
        self.rounds = 0  # moves on for as long as verdicts can be given
        self._recipes, self._workers = recipes, workers
        self._changed = threading.Condition()
        self._parts: deque[Part] = deque()
        self._number = ledger.last_number
        self._capturers = {camera.name: ThreadPoolExecutor(1, f"capture-{camera.name}") for camera in cameras}
        self._requests: dict[str, tuple[Part, Future[None]]] = {}
        self._pool = ThreadPoolExecutor(workers, "inspect")
        self._in_hand: list[Busy] = []
        self._stopping = self._is_refusing = False

    @property
    def waiting_on(self) -> Busy | None:
        return next(iter(self._in_hand[:1]), None)

    @property
    def open_parts(self) -> int:
        return len(self._parts)

    def trigger(self, trigger: Trigger) -> int:
        """Returns the inspection's id. Any thread may call it."""
        with self._changed:
            clashes = [camera for camera in self.cameras if self._overtake(camera)]
            part = self._open(replace(trigger, fault=trigger.fault or _NO_EDGE_YET) if clashes else trigger)
            for camera in self.cameras if not part.looks else ():
                request = self._capturers[camera.name].submit(self._capture, part, camera)
                self._requests[camera.name] = part, request
        return part.number

    def offer(self, camera: Camera, shot: Shot) -> None:
        """A frame that a wire set off. Those of different cameras that arrive together show one part."""
        with self._changed:
            # Not only the newest part: another camera's thread may be frames ahead of this one.
            window = self.config.window_ms / 1000
            recent = takewhile(lambda part: part.trigger.at >= shot.arrived - window, reversed(self._parts))
            mates = [
                p for p in recent if p.trigger.at <= shot.arrived + window and camera.name not in p.captured
            ]
            part = mates[0] if mates else self._open(Trigger(at=shot.arrived))
            part.captured[camera.name] = shot.arrived
            if shot.pixels is None:
                part.fail(camera.name, Fault(Code.CAMERA, shot.fault or "the camera gave no frame"))
            else:
                self._hand_out(part, camera.name, shot.pixels)
            self._changed.notify_all()

    def wait_for_room(self, timeout: float) -> bool:
        """Until a trigger would find the cameras and a worker free."""

        def has_room() -> bool:
            newest = self._parts[-1] if self._parts else None
            is_captured = not newest or len({*newest.captured, *newest.looks}) == len(self.cameras)
            return (
                is_captured and len(self._in_hand) < self._workers and len(self._parts) <= 2 * self._workers
            )

        with self._changed:
            return self._changed.wait_for(has_room, timeout)

    def refuse_triggers(self) -> None:
        self._is_refusing = True

    def stop(self) -> None:
        with self._changed:
            self._stopping = self._is_refusing = True
            self._changed.notify_all()

    def run(self) -> None:
        """Once told to stop, it still finishes the parts in hand."""
        while self._parts or not self._stopping:
            with self._changed:
                if not self._has_work():
                    cutoff = self._parts[0].cutoff if self._parts else float("inf")
                    self._changed.wait(min(cutoff - time.monotonic(), _TICK_SECONDS))
                due = []
                while self._parts and self._parts[0].is_due:
                    part = self._parts.popleft()
                    due.append((part, *part.close()))
                    self._changed.notify_all()
                new = self._not_noted()
            self.ledger.settle(due)
            self.ledger.note(new)
            self.rounds += 1
        for pool in (self._pool, *self._capturers.values()):
            pool.shutdown(wait=False, cancel_futures=True)

    def settle_rest(self) -> None:
        """For triggers that were heard after `run` had ended."""
        with self._changed:
            due = [(part, *part.close()) for part in self._parts]
            self._parts.clear()
        self.ledger.settle(due)

    def _has_work(self) -> bool:
        return bool(self._parts) and (self._parts[0].is_due or not self._parts[-1].is_noted)

    def _not_noted(self) -> list[Part]:
        new = []
        for part in reversed(self._parts):
            if part.is_noted:
                break
            part.is_noted = True
            new.append(part)
        return new[::-1]

    def _overtake(self, camera: Camera) -> bool:
        """By now the earlier part has gone, and a picture that is still to be taken would show the next.

        Returns whether the camera goes on waiting for its edge, and so would take the new part's frame.
        """
        if camera.name not in self._requests:
            return False
        earlier, request = self._requests[camera.name]
        if request.cancel():
            earlier.fail(camera.name, _OVERTAKEN)
        is_waiting = not request.done() and camera.name not in earlier.captured
        if camera.trigger_line and is_waiting and time.monotonic() < earlier.cutoff:
            earlier.fail(camera.name, _NO_EDGE_YET)
            return True
        return False

    def _open(self, trigger: Trigger) -> Part:
        self._changed.wait_for(lambda: len(self._parts) < limits.OPEN_PARTS)
        fault = trigger.fault or (_STOPPING if self._is_refusing else None)
        try:
            recipe = self._recipes.named(trigger.recipe)
            inspectors = {
                camera.name: self._recipes.inspector(recipe, camera.name) for camera in self.cameras
            }
        except ConfigError as error:
            recipe, fault = None, fault or Fault(Code.RECIPE, str(error))
            inspectors = dict.fromkeys((camera.name for camera in self.cameras), self._recipes.running)
        seconds = self.config.deadline_ms / 1000
        self._number = self._number % limits.INSPECTION_ID + 1
        cutoff = trigger.at + seconds - min(_COMMIT_SECONDS, seconds / 10)
        part = Part(
            trigger, trigger.asker or Deadline(trigger.at + seconds), self._number, cutoff, recipe, inspectors
        )
        for camera in inspectors:
            if fault:
                part.fail(camera, fault)
        self._parts.append(part)
        self._changed.notify_all()
        return part

    def _capture(self, part: Part, camera: Camera) -> None:
        try:
            pixels = camera.grab(part.cutoff)
        except CameraError as error:
            with self._changed:
                part.fail(camera.name, Fault(Code.CAMERA, str(error)))
                self._changed.notify_all()
        else:
            with self._changed:
                part.captured[camera.name] = time.monotonic()
                self._hand_out(part, camera.name, pixels)
                self._changed.notify_all()

    def _hand_out(self, part: Part, camera: str, pixels: Pixels) -> None:
        if len(self._in_hand) >= max(limits.FRAMES_PER_CAMERA * len(self.cameras), 2 * self._workers):
            part.fail(camera, _TOO_FAST)
        elif not part.is_closed:
            self._in_hand.append(busy := Busy(part.inspectors[camera].model))
            self._pool.submit(self._inspect, part, camera, pixels, busy)

    def _inspect(self, part: Part, camera: str, pixels: Pixels, busy: Busy) -> None:
        look = (
            None
            if part.is_closed
            else look_at(part.inspectors[camera], pixels, camera, part.view_name(camera))
        )
        with self._changed:
            self._in_hand.remove(busy)
            if look and not part.is_closed:
                part.looks.setdefault(camera, look)
            self._changed.notify_all()
