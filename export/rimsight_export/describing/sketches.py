"""Random synthetic defects with known traits: they show a model what `dark` or `streak` looks like."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats, Pixels
from rimsight_export.describing.vocabulary import TRAITS
from rimsight_export.randomness import between, noise

SIDE = 128
SHAPES = ("line", "streak", "blob", "granular")
TINTS = {"warm": (0.5, -0.05, -0.45), "cool": (-0.45, 0.1, 0.35)}
_ROWS, _COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)


@dataclass(frozen=True)
class Sketches:
    pictures: list[Pixels]
    traits: Floats  # [n, traits], 0 or 1


def draw_sketches(count: int, seed: int) -> Sketches:
    rng = np.random.default_rng(seed)
    chosen = [choose_traits(rng) for _ in range(count)]
    marks = np.array([[trait in traits for trait in TRAITS] for traits in chosen], np.float32)
    return Sketches([_draw(traits, rng) for traits in chosen], marks)


def choose_traits(rng: Generator) -> set[str]:
    def either(share: float, yes: str, no: str = "") -> str:
        return yes if rng.random() < share else no

    shapes = set(rng.choice(SHAPES, 1 + (rng.random() < 0.35), replace=False).tolist())
    size = either(0.25 if shapes == {"granular"} else 0.55, "large", "small")
    count = either(0.3 if size == "large" else 0.55, "dense", "sparse")
    outline = either(0.5, "irregular", "round" if shapes == {"blob"} else "")
    tone = rng.choice(["dark", "bright", "dark bright", "relief"], p=[0.45, 0.27, 0.16, 0.12]).split()
    return {
        *shapes,
        *tone,
        size,
        count,
        outline,
        either(0.8 if count == "dense" else 0, "widespread"),
        either(0.35, "rough", "smooth"),
        either(0.4, "faint"),
        either(0.6, "sharp"),
        either(0.15, either(0.6, "warm", "cool")),
        either(2 / 3, either(0.5, "vertical", "horizontal")),
    }


def _draw(traits: set[str], rng: Generator) -> Pixels:
    grain = between(rng, 7, 28) if "rough" in traits else between(rng, 0.7, 5)
    contrast = between(rng, 8, 24) + grain if "faint" in traits else between(rng, 35, 100) + 1.8 * grain
    marks = contrast * _marks(traits, rng)
    shading = lit_from_one_side(marks, rng) if "relief" in traits else marks
    picture = (_ground(grain, rng) + shading)[..., np.newaxis]
    if rng.random() < 0.2:
        picture = picture * rng.uniform(0.85, 1.15, 3)
    for name, tint in TINTS.items():
        if name in traits:
            picture = picture + np.abs(marks)[..., np.newaxis] * rng.normal(tint, 0.1)
    pixels = np.clip(picture, 0, 255).astype(np.uint8)
    if rng.random() < 0.7:
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)).reshape(pixels.shape)
    return pixels.squeeze()


def _ground(grain: float, rng: Generator) -> Floats:
    texture = noise(rng, SIDE, between(rng, 1, 2.2)) + rng.uniform(0, 0.6) * noise(
        rng, SIDE, between(rng, 3, 8)
    )
    ground = rng.uniform(70, 190) + between(rng, 1, 22) * noise(rng, SIDE, 64) + grain * texture
    if rng.random() < 0.5:
        machining = between(rng, 0.5, 3) * grain**0.6 * noise(rng, SIDE, between(rng, 3, 16), 64)
        ground += machining if rng.random() < 0.5 else machining.T
    return np.asarray(ground, np.float32)


def lit_from_one_side(heights: Floats, rng: Generator) -> Floats:
    down, across = np.gradient(cv2.GaussianBlur(heights, (0, 0), between(rng, 1, 3)))
    light = rng.uniform(0, 2 * math.pi)
    slope = math.cos(light) * down + math.sin(light) * across
    return np.asarray(slope * np.abs(heights).max() / (np.abs(slope).max() + 1e-6), np.float32)


def _marks(traits: set[str], rng: Generator) -> Floats:
    """From -1 for darkest to 1 for brightest."""
    large, dense, irregular = ("large" in traits, "dense" in traits, "irregular" in traits)
    shapes = [shape for shape in SHAPES if shape in traits]
    grainy = "granular" in shapes and len(shapes) > 1
    count = int(rng.integers(1, 4))
    if dense:
        count = int(between(rng, 6, 16) if large else between(rng, 25, 160))
        count = count if "widespread" in traits else max(5, count // 3)
    direction = 90 if "vertical" in traits else 0 if "horizontal" in traits else None
    signs = [sign for sign, tone in ((1, "bright"), (-1, "dark")) if tone in traits] or [1]
    canvas = np.zeros((SIDE, SIDE), np.float32)
    home = rng.uniform(0.2, 0.8, 2) * SIDE
    for number in range(count):
        near_home = home + rng.normal(0, SIDE * (0.12 if dense else 0.2), 2) * (number > 0)
        draw_mark(
            canvas,
            shapes[0 if grainy and not dense else rng.integers(len(shapes))],
            traits,
            rng.uniform(0, SIDE, 2) if "widespread" in traits else near_home,
            rng.uniform(0, 180) if direction is None else rng.normal(direction, 12 if irregular else 2),
            rng.uniform(0.6, 1) * signs[number % len(signs)],
            rng,
        )
    if grainy:
        canvas *= np.clip(0.6 + 0.8 * noise(rng, SIDE, between(rng, 2, 4)), 0, 1.3)
    if irregular and shapes != ["line"]:
        canvas = warped(canvas, 0.35 if large else 0.18, rng)
    softness = between(rng, 1.2, 3) if large and "line" not in shapes else 0.9
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), 0.55 if "sharp" in traits else softness))


def warped(canvas: Floats, strength: float, rng: Generator) -> Floats:
    wave = between(rng, 6, 14)
    across, down = (grid + strength * wave * noise(rng, SIDE, wave) for grid in (_COLUMNS, _ROWS))
    return np.asarray(cv2.remap(canvas, across, down, cv2.INTER_LINEAR))


def draw_mark(
    canvas: Floats,
    shape: str,
    traits: set[str],
    centre: NDArray[np.float64],
    degrees: float,
    tone: float,
    rng: Generator,
) -> None:
    large, dense, irregular = ("large" in traits, "dense" in traits, "irregular" in traits)
    if shape == "line":
        length = between(rng, *((70, 200) if large else (10, 25) if dense else (20, 60)))
        headings = math.radians(degrees) + np.cumsum(rng.normal(0, 0.45 if irregular else 0.015, 8))
        path = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length / 8
        points = (path - path.mean(axis=0) + centre).astype(np.int32)
        cv2.polylines(canvas, [points], False, tone, int(rng.integers(1, 4)) if large else 1)
        return
    if shape == "granular" and (large or not dense):
        radius = between(rng, 12, 25) if large else between(rng, 4, 9)
        for x, y in rng.normal(centre, 0.6 * radius, (int(1.5 * radius), 2)):
            cv2.circle(canvas, (int(x), int(y)), int(rng.integers(1, 3)), tone, cv2.FILLED)
        return
    if shape == "streak":
        length = between(rng, 50, 140) if large else between(rng, 10, 40)
        width = max(2.6, length / between(rng, 4, 10))
    elif shape == "blob":
        length = (between(rng, 28, 80) if large else between(rng, 8, 22)) * (0.55 if dense else 1)
        width = length / between(rng, 1, 1.9 if irregular else 1.25)
    else:
        length = between(rng, 1.6, 5)
        width = length / between(rng, 1, 1.8)
    cv2.ellipse(canvas, (centre.tolist(), (length, width), degrees), tone, cv2.FILLED)
