"""The shape of the demo's wheel: five spokes, seen from above. Lengths are in pixels."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from rimsight_export.demo.shapes import Map, axes, blur, ramp

SIDE = 448
RADIUS = 210

_SPOKES = 5
_LIP, _RIM_INSIDE, _BARREL_INSIDE = 203, 180, 164
_WINDOWS_START, _BEVEL = 84, 9
_BOLT_CIRCLE, _BOLT_SEAT, _BOLT_HOLE = 52, 14, 6.5
_BORE = 24
_VALVE_CIRCLE, _VALVE_HOLE = 187, 4


@dataclass(frozen=True)
class Casting:
    """[SIDE, SIDE] maps of a wheel."""

    cover: Map
    """1 on the wheel, and 0 where the conveyor shows."""
    face: Map
    """1 on the side that faces the camera, clear of holes and steep walls."""
    relief: Map
    light: Map
    """The share of the light that reaches each place, on the wheel or on the conveyor."""

    def placed(self, degrees: float, shift: Map) -> "Casting":
        """Turned about its centre, then moved by (x, y)."""
        motion = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, degrees, 1)
        motion[:, 2] = motion[:, 2] + shift
        layers = (self.cover, self.face, self.relief, self.light)
        moved = (cv2.warpAffine(one, motion, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE) for one in layers)
        return Casting(*(np.asarray(layer, np.float32) for layer in moved))


@cache
def casting() -> Casting:
    """Centred in the frame. Every outline is a signed distance, positive on the metal."""
    x, y = (axis * (SIDE / 2) for axis in axes(SIDE, 0))
    radius, pitch = np.hypot(x, y), 2 * np.pi / _SPOKES
    # Every half sector is the same, so one is drawn: 0 along a spoke, pitch / 2 through a window.
    angle = abs((np.arctan2(y, x) + pitch / 2) % pitch - pitch / 2)
    along, across = radius * np.cos(angle), radius * np.sin(angle)

    to_window = _to_window(radius, angle, pitch)
    to_bolt = np.hypot(along - _BOLT_CIRCLE * np.cos(pitch / 2), across - _BOLT_CIRCLE * np.sin(pitch / 2))
    to_valve = np.hypot(x + _VALVE_CIRCLE, y) - _VALVE_HOLE
    to_bore, to_outside = radius - _BORE, RADIUS - radius
    to_hole = np.minimum.reduce([to_bolt - _BOLT_HOLE, to_valve, to_bore])

    front = ramp(to_window, -0.8, 0.8)
    barrel = ramp(radius, _BARREL_INSIDE - 1, _BARREL_INSIDE + 1)
    cover = np.maximum(front, barrel) * ramp(np.minimum(to_hole, to_outside), -0.8, 0.8)
    face = np.minimum.reduce([to_window - _BEVEL / 2, to_bolt - _BOLT_SEAT, to_hole - 4, to_outside]) > 0

    dish = 15 * ramp(radius, 30, 150) - 5 * ramp(radius, 160, 195)
    crown = 1.6 * ramp(across, 26, -6) * ramp(radius, 62, 100) * ramp(radius, 190, 165)
    lip = 4.5 * _ridge(radius - _LIP, 5.5) - 1.0 * _ridge(radius - _LIP + 10, 1.6)
    boss = 2.2 * _ridge(to_bore - 5, 3.5) - 0.7 * _ridge(radius - 73, 1.5)
    bevels = 7 * np.clip(1 - to_window / _BEVEL, 0, 1) ** 1.3
    seat = ramp(to_bolt, _BOLT_SEAT + 1, _BOLT_SEAT - 5)
    countersinks = 4.5 * seat + 2 * ramp(to_valve, 4, -1)
    barrel_wall = 0.55 * (1 - front) * np.clip(_RIM_INSIDE - radius, 0, _RIM_INSIDE - _BARREL_INSIDE)
    relief = dish + crown + lip + boss - bevels - countersinks - barrel_wall

    in_barrel = 0.2 + 0.3 * ramp(blur(front, 5), 0.6, 0) - 0.12 * _ridge(radius - _BARREL_INSIDE - 6, 1.2)
    on_wheel = (front + (1 - front) * in_barrel) * (1 - 0.3 * seat) * (1 - 0.12 * _ridge(radius - 188, 7))
    on_conveyor = 1 - 0.85 * ramp(blur(cover, 9), 0, 0.7)
    light = cover * on_wheel + (1 - cover) * on_conveyor
    return Casting(cover, face.astype(np.float32), blur(relief.astype(np.float32), 0.7), light)


def _to_window(radius: Map, angle: Map, pitch: float) -> Map:
    """The gap between two tapering spokes, the centre and the rim, with its corners rounded."""
    into_spokes = [
        36 - 0.06 * radius * np.cos(turn) - radius * np.sin(turn) for turn in (angle, pitch - angle)
    ]
    walls = np.array([*into_spokes, _WINDOWS_START - radius, radius - _RIM_INSIDE])
    rounding = 5
    return np.asarray(rounding * np.logaddexp.reduce(walls / rounding), np.float32)


def _ridge(distance: Map, width: float) -> Map:
    return np.asarray(np.exp(-np.minimum((distance / width) ** 2, 20)), np.float32)
