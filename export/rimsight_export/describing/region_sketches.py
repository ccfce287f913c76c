"""Sketches for a frame model: painted on the user's own surfaces, and cut as inspection cuts a region."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from rimsight.inspection.decoding import Picture, load_picture
from rimsight.inspection.detector import Detector
from rimsight.learning.extraction import on_all_cores
from rimsight.vision.arrays import Floats, Indices, Pixels
from rimsight.vision.frames import light_level, sampled
from rimsight.vision.levels import Levels
from rimsight.vision.regions import Box
from rimsight_export.describing.sketches import (
    SHAPES,
    SIDE,
    TINTS,
    Sketches,
    choose_traits,
    draw_mark,
    lit_from_one_side,
    warped,
)
from rimsight_export.describing.vocabulary import REGION_WORDS
from rimsight_export.randomness import between, noise

_MOST_SURFACES = 32
_SLACK = 7  # pixels at the detector's scale: how much larger than a defect its box can be
_MARGIN = 6  # pixels of a sketch, around its marks
_PLACES = 12  # tried for each sketch
_PROBES = np.mgrid[-2:3, -2:3].reshape(2, -1).T / 4
_PART_LEVEL = 0.55  # of the frame's light level; anything darker is taken for what lies behind the part
_INSIDE = 0.85  # of a region's surround is on the part, unless the region is at its edge


def draw_region_sketches(
    surfaces: Sequence[Path], levels: Levels, detector: Detector, usual_length: float, count: int, seed: int
) -> Sketches:
    """`large` and `small` are relative to `usual_length`, in the frames' own pixels."""
    chosen = surfaces[:: -(-len(surfaces) // _MOST_SURFACES)]

    def on_surface(number: int) -> list[tuple[Pixels, set[str]]]:
        frame, rng = load_picture(chosen[number], levels).pixels, np.random.default_rng([seed, number])
        return list(_sketches_on(frame, -(-count // len(chosen)), usual_length, detector, rng))

    drawn = [each for some in on_all_cores(on_surface, range(len(chosen)), "Sketching") for each in some]
    marks = np.array([[trait in traits for trait in REGION_WORDS] for _, traits in drawn], np.float32)
    return Sketches([crop for crop, _ in drawn], marks)


def _sketches_on(
    frame: Pixels, count: int, usual_length: float, detector: Detector, rng: Generator
) -> Iterator[tuple[Pixels, set[str]]]:
    canvas, dimmest = np.atleast_3d(frame.copy()), _PART_LEVEL * light_level(frame)
    coloured = bool(np.ptp(sampled(canvas), axis=2).any())
    room, slack = np.array(frame.shape[1::-1]), _SLACK / detector.settings.scale
    painted = Picture(canvas.reshape(frame.shape), *room.tolist())
    for _ in range(count):
        traits = _region_traits(coloured, rng)
        length = usual_length * (between(rng, 1, 3) if "large" in traits else between(rng, 0.4, 1.2))
        marks, extent = _scaled(_marks(traits, rng), length, room)
        size = np.array(marks.shape[::-1])
        (x, y), at_edge = _place(canvas, dimmest, size, size + 1.3 * slack, rng)
        window = np.s_[y : y + size[1], x : x + size[0]]
        canvas[window] = np.clip(canvas[window] * _gain(marks, traits, rng), 0, 255)
        box = _as_found(np.array([x, y]) + size / 2, extent, slack, rng)
        yield detector.crop(painted, box), traits | ({"edge"} if at_edge else set())
        canvas[window] = np.atleast_3d(frame[window])


def _region_traits(coloured: bool, rng: Generator) -> set[str]:
    """A region is one defect, so it has one shape; and lit from the side, any tone may come with relief."""
    traits = choose_traits(rng) - {*SHAPES, "round", "dense", "sparse", "widespread"}
    shape = rng.choice(SHAPES, p=[0.22, 0.18, 0.35, 0.25])
    dense = rng.random() < (0.75 if shape == "granular" else 0.25)
    traits |= {str(shape), "dense" if dense else "sparse"}
    if shape == "blob" and "irregular" not in traits:
        traits.add("round")
    if rng.random() < 0.3:
        traits.add("relief")
    return traits if coloured else traits - set(TINTS)


def _marks(traits: set[str], rng: Generator) -> Floats:
    """From -1 for darkest to 1 for brightest. They are scaled afterwards, so only proportions count."""
    (shape,) = traits & set(SHAPES)
    dense, irregular = "dense" in traits, "irregular" in traits
    count = int(between(rng, 40, 250) if shape == "granular" else between(rng, 8, 60)) if dense else 1
    spread = rng.uniform(22, 45, 2) if dense else np.full(2, 14)
    signs = [sign for sign, tone in ((1, "bright"), (-1, "dark")) if tone in traits] or [1]
    heading = 90 if "vertical" in traits else 0 if "horizontal" in traits else rng.uniform(0, 180)
    style = traits - {"large"} if dense else traits | {"large"}
    canvas = np.zeros((SIDE, SIDE), np.float32)
    for number in range(max(count, len(signs))):
        offset = np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        centre = SIDE / 2 + spread * (offset.real, offset.imag)
        tone = rng.uniform(0.6, 1) * signs[number % len(signs)]
        draw_mark(canvas, shape, style, centre, rng.normal(heading, 12 if irregular else 2), tone, rng)
    if irregular and shape != "line":
        canvas = warped(canvas, 0.18 if dense else 0.35, rng)
    softness = 0.55 if "sharp" in traits else 0.9 if dense or shape == "line" else between(rng, 1.2, 4)
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), softness))


def _scaled(marks: Floats, length: float, room: Indices) -> tuple[Floats, Floats]:
    """The marks with a margin, and their own width and height."""
    x, y, width, height = cv2.boundingRect((np.abs(marks) >= 0.15 * np.abs(marks).max()).astype(np.uint8))
    cut = np.pad(marks, _MARGIN)[y : y + height + 2 * _MARGIN, x : x + width + 2 * _MARGIN]
    zoom = min(length / max(width, height), *(room / cut.shape[::-1]))
    size = np.maximum(zoom * np.array(cut.shape[::-1]), 4).astype(int).tolist()
    scaled = cv2.resize(cut, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    return np.asarray(scaled / (np.abs(scaled).max() + 1e-6)), zoom * np.array([width, height], np.float32)


def _place(
    frame: Pixels, dimmest: float, size: Indices, surround: np.ndarray, rng: Generator
) -> tuple[Indices, bool]:
    """A corner that puts the sketch on the part, and whether that is at the part's edge."""
    room = np.array(frame.shape[1::-1])
    corners = rng.integers(room - size + 1, size=(_PLACES, 2))
    seek_edge = rng.random() < 0.3
    if seek_edge and rng.random() < 0.6:
        axis = rng.integers(2)
        corners[:, axis] = rng.integers(2) * (room - size)[axis]

    def on_part(reach: float) -> np.ndarray:
        probes = (corners[:, np.newaxis] + size / 2 + reach * surround * _PROBES).astype(int)
        within = np.clip(probes, 0, room - 1)
        lit = frame[within[..., 1], within[..., 0]].max(axis=2) > dimmest
        return np.asarray((lit & (probes == within).all(axis=2)).mean(axis=1))

    around = on_part(1.1)
    best = np.argmax(on_part(0.5) + (-np.abs(around - 0.7) if seek_edge else around))
    return corners[best], bool(around[best] < _INSIDE)


def _gain(marks: Floats, traits: set[str], rng: Generator) -> Floats:
    """[height, width, 1 or 3]: a defect changes the share of the light that its surface returns."""
    contrast = between(rng, 0.15, 0.35) if "faint" in traits else between(rng, 0.4, 0.9)
    shading: np.ndarray = marks * bool(traits & {"dark", "bright"})
    if "relief" in traits:
        shading = 0.7 * shading + 0.8 * lit_from_one_side(marks, rng)
    if "rough" in traits:
        area = np.minimum(2 * cv2.GaussianBlur(np.abs(marks), (0, 0), min(1 + 0.04 * max(marks.shape), 8)), 1)
        grain = noise(rng, max(marks.shape), between(rng, 1, 2.5))[: marks.shape[0], : marks.shape[1]]
        shading = shading + between(rng, 0.15, 0.4) * area * grain
    gain: np.ndarray = np.atleast_3d(cv2.GaussianBlur(np.maximum(1 + contrast * shading, 0.05), (0, 0), 0.5))
    for name in traits & set(TINTS):
        tint = rng.normal(TINTS[name], 0.1).astype(np.float32)
        gain = gain * (1 + contrast * np.abs(marks)[..., np.newaxis] * tint)
    return np.asarray(gain, np.float32)


def _as_found(centre: np.ndarray, extent: Floats, slack: float, rng: Generator) -> Box:
    """A detector's box is a little off, and loose around a small defect."""
    size = np.maximum(extent * between(rng, 0.85, 1.25) + rng.uniform(0, slack), 2)
    corner = centre - size / 2 + rng.normal(0, 0.06, 2) * size
    return tuple(np.append(corner, size).round().astype(int).tolist())
