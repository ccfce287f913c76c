"""The nine defect types, each painted to look like its description, and a tenth that has none."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rimsight_export.demo.descriptions import DESCRIBED, DESCRIPTIONS, NEW, SEEN
from rimsight_export.demo.shapes import Map, any_axes, axes, blot, blur, grains, noise, ramp
from rimsight_export.demo.surface import Colour, Surface, add_rim, painted_metal, photograph

__all__ = ["DESCRIBED", "SEEN", "paint_defect", "render_crop"]

_WHITE: Colour = (0.97, 0.97, 0.95)
_BROWN: Colour = (0.42, 0.29, 0.18)
_DARK_GRAY: Colour = (0.2, 0.2, 0.21)
_PRIMER: Colour = (0.76, 0.69, 0.28)
_SHADOW: Colour = (0.05, 0.05, 0.05)
_MASK_COVER = 0.25


def render_crop(label: str, rng: Generator, size: int = 128) -> NDArray[np.uint8]:
    """A close-up of one defect, as [size, size, RGB]."""
    # The crop is cut from a larger piece, so that the defect is off centre and may reach the edge.
    piece = round(size * 1.25)
    surface = painted_metal(piece, rng)
    if "on_rim" in DESCRIPTIONS.get(label, ()):
        add_rim(surface, rng)
    side = round(size * rng.uniform(0.8, 1.2))
    paint_defect(surface, label, (piece - side) // 2, (piece - side) // 2, side, rng)
    x, y = rng.integers(0, piece - size + 1, 2)
    return photograph(surface.window(int(x), int(y), size), rng)


def paint_defect(
    surface: Surface, label: str, x: int, y: int, side: int, rng: Generator
) -> NDArray[np.bool_]:
    """Paint a defect within the square whose top left is (x, y). Returns its mask over the whole surface.

    The square must lie on the surface, and for a defect of the rim, be centred on the rim.
    """
    mask = np.zeros(surface.relief.shape, np.bool_)
    mask[y : y + side, x : x + side] = _PAINTERS[label](surface.window(x, y, side), side, rng) > _MASK_COVER
    return mask


def _fade(side: int) -> Map:
    """Falls to 0 at the edge of the square, which must never show."""
    return ramp(np.hypot(*axes(side, 0)), 0.98, 0.8)


def _block(patch: Surface, side: int, rng: Generator) -> Map:
    """A lump of hardened paint."""
    outline = blot(side, rng.uniform(0.3, 0.48), 0.035, rng)
    cover = ramp(outline, 1.03, 0.95) * _fade(side)
    dome = blur(np.sqrt(np.clip(1 - outline**2, 0, 1)), side / 90)
    patch.lift(side * cover * dome * (rng.uniform(0.08, 0.13) + 0.009 * noise(side, side / 9, rng)))
    patch.stain(_DARK_GRAY, cover * rng.uniform(0.7, 0.95))
    return cover


def _grinning(patch: Surface, side: int, rng: Generator) -> Map:
    """Primer showing through paint that is too thin."""
    cover = ramp(blot(side, rng.uniform(0.4, 0.62), 0.16, rng), 1.15, 0.7) * _fade(side)
    mottle = noise(side, side / 45, rng)
    patch.stain(_BROWN, cover * (rng.uniform(0.7, 0.95) + 0.16 * mottle))
    patch.lift(side * 0.0022 * cover * mottle)
    return cover


def _scratch(patch: Surface, side: int, rng: Generator) -> Map:
    """One to three cuts down to bright metal."""
    heading, cover = rng.uniform(0, np.pi), np.zeros((side, side), np.float32)
    for index in range(rng.integers(1, 4)):
        along, across = axes(side, heading + rng.normal(0, 0.12))
        offset = rng.uniform(-0.3, 0.3) if index else 0.0
        off_line = across - offset - rng.normal(0, 0.13) * along**2 + 0.004 * noise(side, side / 20, rng)
        half_length = rng.uniform(0.35, 0.7) if index else rng.uniform(0.75, 0.98)
        half_width = max(rng.uniform(0.014, 0.032), 1.4 / side)
        cut = np.exp(-((off_line / half_width) ** 2)) * ramp(abs(along), half_length, 0.6 * half_length)
        cover = np.maximum(cover, cut * _fade(side))
    burr = noise(side, side / 50, rng)
    patch.stain(_WHITE, cover * (1.1 + 0.25 * burr))
    patch.lift(side * cover * (0.002 * burr - 0.004))
    return cover


def _oil_pollution(patch: Surface, side: int, rng: Generator) -> Map:
    """A spray of dark droplets under the paint."""
    area = ramp(blot(side, rng.uniform(0.75, 1.0), 0.05, rng), 1.15, 0.85) * _fade(side)
    drops = grains(side, int(rng.integers(130, 260)), (0.003, 0.015), rng) * area
    patch.stain(_DARK_GRAY, drops * rng.uniform(0.7, 0.95) + 0.12 * area)
    patch.lift(side * (0.006 * blur(drops, side / 130) + 0.0008 * area * noise(side, side / 50, rng)))
    return area


def _dust(patch: Surface, side: int, rng: Generator) -> Map:
    """Pale grains that stand proud of the paint."""
    area = ramp(blot(side, rng.uniform(0.75, 1.0), 0.05, rng), 1.1, 0.95) * _fade(side)
    specks = grains(side, int(rng.integers(110, 230)), (0.003, 0.013), rng) * area
    patch.stain(_WHITE, specks * rng.uniform(0.8, 1.0))
    patch.lift(side * (0.018 * blur(specks, side / 130) + 0.0008 * area * noise(side, side / 50, rng)))
    return area


def _orange_peel(patch: Surface, side: int, rng: Generator) -> Map:
    """Paint that dried in shallow waves."""
    area = ramp(blot(side, rng.uniform(0.85, 1.1), 0.02, rng), 1.2, 0.7) * _fade(side)
    wave_width = side / rng.uniform(11, 17)
    waves = noise(side, wave_width, rng)
    patch.lift(area * waves * wave_width * rng.uniform(0.045, 0.07))
    patch.stain(_DARK_GRAY, area * (rng.uniform(0.25, 0.4) - 0.05 * waves))
    return area


def _sagging(patch: Surface, side: int, rng: Generator) -> Map:
    """One or two runs of wet paint, each ending in a drop."""
    down, across = axes(side, np.pi / 2 + rng.normal(0, 0.35))
    thickness: Map = np.zeros((side, side), np.float32)
    for offset in (0.0,) if rng.random() < 0.65 else (-0.2, 0.22):
        radius, tip = rng.uniform(0.14, 0.23), rng.uniform(0.15, 0.5)
        tail = ramp(down, tip - rng.uniform(0.9, 1.3), tip)
        sideways = (across - offset - rng.normal(0, 0.06) * down**2) / (radius * (0.3 + 0.7 * tail**2))
        distance = np.hypot(sideways, np.maximum(down - tip, 0) / radius)
        thickness = np.maximum(thickness, np.sqrt(np.clip(1 - distance**2, 0, 1)) * tail)
    thickness = blur(thickness, side / 70) * _fade(side)
    cover = ramp(thickness, 0, 0.4)
    patch.lift(side * rng.uniform(0.035, 0.055) * thickness)
    patch.stain(_DARK_GRAY, cover * rng.uniform(0.35, 0.55))
    return cover


def _indentation(patch: Surface, side: int, rng: Generator) -> Map:
    """A smooth dent, with the displaced metal around it."""
    outline = blot(side, rng.uniform(0.32, 0.52), 0.0, rng)
    bowl = blur(np.clip(1 - outline**2, 0, 1), side / 80) * _fade(side)
    bank = np.exp(-(((outline - 1.1) / 0.25) ** 2)) * _fade(side)
    patch.lift(side * (0.006 * bank - rng.uniform(0.06, 0.1) * bowl))
    patch.stain(_DARK_GRAY, ramp(bowl, 0, 0.8) * rng.uniform(0.45, 0.7))
    return ramp(bowl, 0, 0.2)


def _deformation(patch: Surface, side: int, rng: Generator) -> Map:
    """A knock that bent the rim towards the middle of the hub."""
    y, x = np.indices((side, side), np.float32)
    # The hub is brighter than what lies behind it.
    brightness = patch.colour.mean(axis=2) - patch.colour.mean()
    inward = float(np.arctan2((brightness * y).sum(), (brightness * x).sum()))
    knock = ramp(blot(side, rng.uniform(0.6, 0.85), 0.012, rng), 1.1, 0) * _fade(side)
    push = side * rng.uniform(0.09, 0.15) * knock
    from_x, from_y = x - push * float(np.cos(inward)), y - push * float(np.sin(inward))
    patch.lift(side * 0.007 * knock * noise(side, side / 8, rng))
    patch.colour[:] *= (1 - rng.uniform(0.4, 0.6) * ramp(knock, 0.1, 0.8))[..., None]
    for layer in (patch.colour, patch.relief):
        layer[:] = cv2.remap(layer, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return knock


def _chip(patch: Surface, side: int, rng: Generator) -> Map:
    """A flake of paint that broke off, down to the yellow primer."""
    along, across = any_axes(side, rng)
    edges = int(rng.integers(3, 6))
    turns = (np.arange(edges) + rng.uniform(-0.2, 0.2, edges)) * (2 * np.pi / edges)
    to_edges = [(along * np.cos(turn) + across * np.sin(turn)) / rng.uniform(0.3, 0.5) for turn in turns]
    outline = np.max(to_edges, axis=0) + 0.08 * noise(side, side / 10, rng)
    bare, broken = (ramp(outline, *edge) * _fade(side) for edge in ((1.04, 0.96), (1.2, 1.08)))
    patch.stain(_SHADOW, 0.7 * broken)
    patch.stain(_PRIMER, bare)
    patch.lift(bare * (0.05 * noise(side, 3, rng) - 1.5))
    return bare


_PAINTERS: dict[str, Callable[[Surface, int, Generator], Map]] = {
    "block": _block,
    "grinning": _grinning,
    "oil_pollution": _oil_pollution,
    "scratch": _scratch,
    "orange_peel": _orange_peel,
    "sagging": _sagging,
    "indentation": _indentation,
    "dust": _dust,
    "deformation": _deformation,
    NEW: _chip,
}
