"""Painted metal as colour and relief, and a camera that photographs it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rimsight_export.demo.shapes import Map, any_axes, blur, noise, ramp

Colour = tuple[float, float, float]

_BACKGROUND: Colour = (0.05, 0.05, 0.06)


@dataclass(frozen=True)
class Surface:
    """Defects change the arrays in place."""

    colour: Map
    """[height, width, RGB], from 0 to 1."""
    relief: Map
    """[height, width], in pixels towards the camera."""

    def window(self, x: int, y: int, side: int) -> "Surface":
        """A square that shares this surface's arrays."""
        return Surface(self.colour[y : y + side, x : x + side], self.relief[y : y + side, x : x + side])

    def stain(self, colour: Colour, cover: Map) -> None:
        self.colour[:] += (np.array(colour, np.float32) - self.colour) * np.clip(cover, 0, 1)[..., None]

    def lift(self, height: Map) -> None:
        self.relief[:] += height


def painted_metal(size: int, rng: Generator) -> Surface:
    """A gently curved piece of a hub, in metallic grey."""
    flakes = rng.uniform(0.015, 0.035) * noise(size, rng.uniform(1.2, 2.2), rng)
    grey = rng.uniform(0.46, 0.6) * (1 + flakes + 0.015 * noise(size, size / 3, rng))
    tint = np.array([0.98, 1.0, 1.03]) + rng.normal(0, 0.008, 3)
    along, _ = any_axes(size, rng)
    relief = size * rng.uniform(-0.04, 0.04) * along**2 + 0.02 * noise(size, 4, rng)
    return Surface((grey[..., None] * tint).astype(np.float32), relief.astype(np.float32))


def add_rim(surface: Surface, rng: Generator) -> None:
    """End a square surface in the hub's rolled lip, which runs through its centre."""
    size = len(surface.relief)
    along, across = any_axes(size, rng)
    radius = rng.uniform(4, 9)
    outward = np.hypot(along + radius, across) - radius - 0.12
    lip = np.exp(-(((outward + 0.12) / 0.13) ** 2))
    groove = np.exp(-(((outward + rng.uniform(0.4, 0.55)) / 0.05) ** 2))
    on_part = ramp(outward, 0.03, 0.0)
    surface.lift(size * (0.05 * lip - 0.008 * groove))
    surface.stain(_BACKGROUND, 1 - on_part)
    surface.relief[:] = np.where(on_part > 0, surface.relief, blur(surface.relief, size / 20))


def photograph(surface: Surface, rng: Generator) -> NDArray[np.uint8]:
    """RGB, under a lamp whose direction and strength vary: Lambert shading with a Blinn-Phong highlight."""
    slope_y, slope_x = np.gradient(surface.relief)
    normals = np.dstack([-slope_x, -slope_y, np.ones_like(slope_x)])
    normals /= np.sqrt(1 + slope_x**2 + slope_y**2)[..., None]
    # The lamp stays above the part, or people would take dents for bumps.
    azimuth, tilt = rng.uniform(-2.7, -0.45), rng.uniform(0.65, 0.9)

    def facing(tilt: float) -> Map:
        direction = [np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)]
        return np.asarray(np.clip(normals @ np.array(direction, np.float32), 0, 1), np.float32)

    matte = surface.colour * (0.3 + 0.92 * facing(tilt))[..., None]
    gloss = rng.uniform(0.3, 0.5) * np.minimum(surface.colour[..., 2] * 2.5, 1) * facing(tilt / 2) ** 60
    light = blur((matte + gloss[..., None]) * rng.uniform(0.88, 1.1), rng.uniform(0.4, 0.7))
    light += rng.uniform(0.004, 0.01) * rng.standard_normal(light.shape, np.float32)
    return np.asarray(np.clip(light * 255, 0, 255), np.uint8)
