"""Whole wheel hubs on a conveyor, good or with one defect."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rimsight_export.demo.casting import RADIUS, SIDE, Casting, casting
from rimsight_export.demo.defects import paint_defect
from rimsight_export.demo.descriptions import DESCRIPTIONS
from rimsight_export.demo.shapes import Map, noise
from rimsight_export.demo.surface import Surface, photograph

Mask = NDArray[np.bool_]

_MOST_SHIFT = 7
_SQUARE_SIDES = (44, 100)
_DEFECT_LENGTHS = (30, 60)
_LEAST_CLEARANCE = 10
_RIB_PITCH = 14


def render_hub(label: str | None, rng: Generator) -> tuple[NDArray[np.uint8], Mask]:
    """A frame as [SIDE, SIDE, RGB], and the mask of its defect. With no label, the hub is good."""
    shift = rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2)
    wheel = casting().placed(rng.uniform(0, 360), shift)
    surface = _on_conveyor(wheel, rng)
    # The defect has a generator of its own, so that a seed gives the same hub with it and without.
    defect_rng = np.random.default_rng(rng.integers(2**63))
    mask = np.zeros((SIDE, SIDE), np.bool_)
    if label is not None:
        mask = _add_defect(surface, wheel, SIDE / 2 + shift, label, defect_rng)
    return photograph(surface, rng), mask


def _on_conveyor(wheel: Casting, rng: Generator) -> Surface:
    paint = rng.uniform(0.54, 0.64) * (1 + rng.uniform(0.015, 0.028) * _grain(rng))
    ribs = np.sin(np.arange(SIDE, dtype=np.float32) * (2 * np.pi / _RIB_PITCH) + rng.uniform(0, 2 * np.pi))
    belt = 0.11 + 0.012 * ribs + 0.008 * _grain(rng)
    grey = wheel.light * (belt + wheel.cover * (paint - belt))
    tint = np.array([0.98, 1.0, 1.03]) + rng.normal(0, 0.006, 3)
    colour = np.asarray(cv2.merge([grey * float(share) for share in tint]), np.float32)
    return Surface(colour, wheel.relief + 0.015 * _grain(rng))


def _grain(rng: Generator) -> Map:
    """Cut from one large sheet, because fresh noise would cost as much as the rest of the frame."""
    x, y = rng.integers(0, SIDE, 2)
    return _grain_sheet()[y : y + SIDE, x : x + SIDE]


@cache
def _grain_sheet() -> Map:
    return noise(2 * SIDE, 1.6, np.random.default_rng(0))


def _add_defect(surface: Surface, wheel: Casting, centre: Map, label: str, rng: Generator) -> Mask:
    """A defect's outline is only known once it is painted, so each try is made on a copy."""
    on_rim = "on_rim" in DESCRIPTIONS.get(label, ())
    face = wheel.face > 0.5
    places = _along_rim(centre) if on_rim else _well_inside(face)
    while True:
        side = int(rng.integers(*_SQUARE_SIDES))
        x, y = (int(middle) - side // 2 for middle in rng.choice(places))
        if min(x, y) < 0 or max(x, y) + side > SIDE:
            continue
        square, patch = np.s_[y : y + side, x : x + side], surface.window(x, y, side)
        trial = Surface(patch.colour.copy(), patch.relief.copy())
        marked = paint_defect(trial, label, 0, 0, side, rng)
        if on_rim:
            # A knock is centred on the wheel's edge, and the conveyor beside it is no defect.
            marked &= face[square]
        length = max(cv2.boundingRect(marked.astype(np.uint8))[2:])
        if face[square][marked].all() and _DEFECT_LENGTHS[0] <= length <= _DEFECT_LENGTHS[1]:
            patch.colour[:], patch.relief[:] = trial.colour, trial.relief
            mask = np.zeros_like(face)
            mask[square] = marked
            return mask


def _along_rim(centre: Map) -> Map:
    """[places, (x, y)]."""
    angles = np.radians(np.arange(360))
    return np.asarray(centre + (RADIUS - 6) * np.column_stack([np.cos(angles), np.sin(angles)]))


def _well_inside(face: Mask) -> Map:
    """[places, (x, y)]."""
    clearance = cv2.distanceTransform(face.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    return np.argwhere(clearance.T >= _LEAST_CLEARANCE).astype(np.float32)
