"""Random textures and outlines, as square maps."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Map = NDArray[np.floating[Any]]


def blur(values: Map, sigma: float) -> Map:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)


def ramp(values: Map, zero_at: float, one_at: float) -> Map:
    """A smooth step from 0 to 1, in either direction."""
    t = np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
    return np.asarray(t * t * (3 - 2 * t), np.float32)


def noise(size: int, grain: float, rng: Generator) -> Map:
    """[size, size] with mean 0 and deviation 1, in patches about `grain` pixels wide."""
    cells = min(size, int(3 * size / grain) + 4)
    # Blurring before enlarging hides the grid, at a cost that does not grow with the grain.
    coarse = blur(rng.standard_normal((cells, cells), np.float32), max(grain * cells / size / 3, 0.4))
    field = np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC), np.float32)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def axes(size: int, angle: float) -> tuple[Map, Map]:
    """Coordinates along and across a direction: 0 at the centre of the map, 1 at half its side."""
    y, x = (np.indices((size, size), np.float32) + 0.5) * (2 / size) - 1
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + y * sin, y * cos - x * sin


def any_axes(size: int, rng: Generator) -> tuple[Map, Map]:
    return axes(size, rng.uniform(0, 2 * np.pi))


def blot(size: int, radius: float, raggedness: float, rng: Generator) -> Map:
    """An irregular shape as a distance: 0 near the centre of the map and 1 on the outline."""
    along, across = any_axes(size, rng)
    along = along + 0.17 * radius * noise(size, size * radius * 0.6, rng)
    across = across + 0.17 * radius * noise(size, size * radius * 0.6, rng)
    distance = np.hypot(along, across * rng.uniform(1.0, 1.6)) / radius
    return np.asarray(distance + raggedness * noise(size, size / 22, rng), np.float32)


def grains(size: int, count: int, radii: tuple[float, float], rng: Generator) -> Map:
    """A cloud of small dots: 1 on a dot and 0 between them. Radii are shares of the side."""
    fraction_bits = 4
    scale = size * 2**fraction_bits
    canvas = np.zeros((size, size), np.uint8)
    places = (0.5 + 0.42 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))) + 0.5j
    for place, radius in zip(places * scale, rng.uniform(*radii, count) * scale, strict=True):
        cv2.circle(
            canvas, (int(place.real), int(place.imag)), int(radius), 255, -1, cv2.LINE_AA, fraction_bits
        )
    return canvas.astype(np.float32) / 255
