"""Synthetic defects, painted on good surfaces so that the detector also finds types that it never saw."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from rimsight.vision.arrays import Floats
from rimsight_export.randomness import between, noise

_LEAST_CHANGE = (
    5  # grey levels, and more for a small fault: a fainter one would teach the detector to reject good parts
)


def paint_fault(surface: Floats, other: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """A square [side, side, channels] with a fault, and its cover from 0 to 1. `other` lends its texture."""
    side = len(surface)
    for _ in range(4):
        kind = rng.choice(["spot", "line", "crack", "patch", "area"], p=[0.18, 0.16, 0.18, 0.22, 0.26])
        place = _place(surface, rng)
        cover = _crack(surface, place, rng) if kind == "crack" else _SHAPES[kind](side, place, rng)
        fill = (
            _thin_fill(surface, cover, rng)
            if kind in ("spot", "line", "crack")
            else _wide_fill(surface, other, cover, rng)
        )
        change = cover[..., np.newaxis] * (np.clip(fill, 0, 255) - surface)
        strength = np.abs(change).max(axis=2)
        core = cover > 0.5
        if core.sum() >= 4 and strength[core].mean() >= _LEAST_CHANGE * (1 + 20 / core.sum() ** 0.5):
            # Where it cannot be seen, as on a black background, it is no fault.
            return surface + change, cover * (cv2.blur(strength, (9, 9)) > 1)
    return surface, np.zeros((side, side), np.float32)


def _place(surface: Floats, rng: Generator) -> Floats:
    """The brighter of two points, which favours the part. Parts chip and crack at their edges."""
    points = rng.uniform(0, len(surface) - 1, (2, 2)).astype(np.float32)
    point = max(points, key=lambda xy: surface[int(xy[1]), int(xy[0]), 0])
    at_edge = rng.random(2) < 0.2
    return np.where(at_edge, rng.choice([2, len(surface) - 3], 2), point).astype(np.float32)


def _blob(side: int, centre: Floats, radius: float, rng: Generator) -> Floats:
    angles = np.linspace(0, 2 * math.pi, 24, endpoint=False)
    wobble = sum(rng.normal(0, 0.25 / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 7))
    stretch = between(rng, 1, 1.7)
    outline = radius * np.exp(wobble) * (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch)
    outline = outline * np.exp(1j * rng.uniform(0, math.pi)) + complex(*centre)
    canvas = np.zeros((side, side), np.uint8)
    cv2.fillPoly(canvas, [_fixed_point(outline)], 255, cv2.LINE_AA, shift=4)
    return _softened(canvas, between(rng, 0.4, 0.8 + radius / 15))


def _spot(side: int, centre: Floats, rng: Generator) -> Floats:
    count = 1 if rng.random() < 0.85 else rng.integers(3, 12)
    centres = (centre + rng.normal(0, 12, 2).astype(np.float32) * (number > 0) for number in range(count))
    return np.asarray(np.max([_blob(side, at, between(rng, 2.5, 8), rng) for at in centres], axis=0))


def _patch(side: int, centre: Floats, rng: Generator) -> Floats:
    return _blob(side, centre, between(rng, 7, 40), rng)


def _line(side: int, start: Floats, rng: Generator) -> Floats:
    inwards = math.atan2(side / 2 - start[1], side / 2 - start[0])
    return _stroke(side, _path(start, rng.normal(inwards, 0.8), between(rng, 18, 120), 1, rng), rng)


def _crack(surface: Floats, start: Floats, rng: Generator) -> Floats:
    """Along the surface's grain, where a line is hardest to see, and often from the edge."""
    side = len(surface)
    down, across = np.gradient(surface[..., 0])
    heading = np.angle(np.sum((across + 1j * down) ** 2)) / 2 + rng.choice([-0.5, 0.5]) * math.pi
    if rng.random() < 0.6:
        start = np.clip(start - side * np.array([math.cos(heading), math.sin(heading)]).round(), 0, side - 1)
    return _stroke(side, _path(start, rng.normal(heading, 0.12), between(rng, 12, 100), 0.3, rng), rng)


def _path(start: Floats, heading: float, length: float, wildness: float, rng: Generator) -> np.ndarray:
    """Points as complex numbers."""
    headings = heading + np.cumsum(rng.normal(0, wildness * between(rng, 0.02, 0.25), 16))
    jagged = np.exp(1j * (headings + rng.normal(0, wildness * between(rng, 0.05, 0.6), 16)))
    return np.asarray(complex(*start) + np.cumsum(np.append(0, jagged)) * length / 16)


def _stroke(side: int, path: np.ndarray, rng: Generator) -> Floats:
    """Drawn at twice the size, for widths between whole pixels."""
    canvas = np.zeros((2 * side, 2 * side), np.uint8)
    cv2.polylines(canvas, [_fixed_point(2 * path)], False, 255, int(between(rng, 2, 6)), cv2.LINE_AA, shift=4)
    return _softened(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), between(rng, 0.3, 0.8))


def _area(side: int, through: Floats, rng: Generator) -> Floats:
    """The smaller side of a wavering line."""
    down, across = np.ogrid[:side, :side]
    angle = rng.uniform(0, 2 * math.pi)
    beyond = math.cos(angle) * (across - through[0]) + math.sin(angle) * (down - through[1])
    beyond = beyond + between(rng, 0.5, 10) * noise(rng, side, between(rng, 20, 70))
    beyond *= 1 if np.mean(beyond > 0) < 0.5 else -1
    return np.asarray(np.clip(0.5 + beyond / between(rng, 1.5, 9), 0, 1), np.float32)


_SHAPES = {"spot": _spot, "line": _line, "patch": _patch, "area": _area}


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(16 * np.column_stack([points.real, points.imag])), np.int32)


def _softened(canvas: np.ndarray, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), sigma))


def _blurred(picture: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.float32).reshape(picture.shape)


def _thin_fill(surface: Floats, cover: Floats, rng: Generator) -> Floats:
    mottle = 1 + rng.uniform(0, 0.3) * noise(rng, len(surface), between(rng, 2, 10))[..., np.newaxis]
    depth = between(rng, 0.2, 0.85) * (-1 if rng.random() < 0.75 else 1.3)
    return _finished((surface * (1 + depth * mottle)).astype(np.float32), cover, rng)


def _wide_fill(surface: Floats, other: Floats, cover: Floats, rng: Generator) -> Floats:
    """Another tone, another texture, or both."""
    shade = _blurred(surface, 3)
    texture = surface - shade
    choice = rng.random()
    if choice < 0.45:
        other = np.ascontiguousarray(np.rot90(other, rng.choice([0, 0, 2, 1])))
        texture = other - _blurred(other, 3)
    elif choice < 0.6:
        grain = noise(rng, len(surface), between(rng, 1, 6))[..., np.newaxis]
        texture = rng.uniform(0, 0.6) * texture + shade * between(rng, 0.01, 0.15) * grain
    tone = 1 / (1 + between(rng, 0.06, 1.5)) if rng.random() < 0.55 else 1 + between(rng, 0.06, 0.6)
    tone = 1 if choice < 0.6 and rng.random() < 0.2 else tone
    return _finished(tone * (shade + between(rng, 0.5, 2.2) * texture), cover, rng)


def _finished(fill: Floats, cover: Floats, rng: Generator) -> Floats:
    """Sometimes in relief, and sometimes in another colour."""
    if rng.random() < 0.3:
        down, across = np.gradient(_blurred(cover, between(rng, 0.8, 3)))
        slope = rng.normal() * down + rng.normal() * across
        fill = fill * (1 + rng.uniform(0.3, 0.8) * slope / (np.abs(slope).max() + 1e-6))[..., np.newaxis]
    if fill.shape[2] == 3 and rng.random() < 0.3:
        fill = fill * rng.uniform(0.65, 1.35, 3).astype(np.float32)
    return np.asarray(fill, np.float32)
