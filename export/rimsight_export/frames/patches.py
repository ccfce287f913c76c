"""Random training patches: good surfaces, real defects, moved real defects and synthetic ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.frames import CELL, as_rgb
from rimsight_export.frames.faults import paint_fault
from rimsight_export.frames.prepared import PreparedFrame
from rimsight_export.randomness import between, noise

SIDE = 144
_KINDS = {"clean": 0.32, "synthetic": 0.33, "real": 0.23, "moved": 0.12}


@dataclass(frozen=True)
class Patch:
    pixels: Pixels  # [SIDE, SIDE, 3]
    target: Floats  # [SIDE / CELL, SIDE / CELL]: the share of each cell that is defect


class PatchSource:
    def __init__(self, frames: Sequence[PreparedFrame]) -> None:
        marked = [frame for frame in frames if frame.mask is not None and frame.mask.any()]
        # Away from its marked defects, a frame shows what a good surface looks like.
        self._surfaces = [frame for frame in frames if frame.source.good] or marked
        self._defects: dict[str, list[tuple[PreparedFrame, np.ndarray]]] = {}
        for frame in marked:
            assert frame.mask is not None
            for contour in cv2.findContours(frame.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
                self._defects.setdefault(frame.source.label, []).append((frame, contour[:, 0]))

    def draw(self, rng: Generator, kind: str | None = None) -> Patch:
        kind = kind or rng.choice(list(_KINDS), p=list(_KINDS.values()))
        if not self._defects and kind in ("real", "moved"):
            kind = rng.choice(["clean", "synthetic"])
        surface, cover = self._real(rng) if kind == "real" else self._surface(rng)
        if kind in ("synthetic", "moved"):
            if kind == "moved":
                surface, added = _transplant(surface, *self._real(rng))
            else:
                surface, added = paint_fault(surface, self._surface(rng)[0], rng)
            cover = np.maximum(cover, added)
        target = cv2.resize(cover, (SIDE // CELL,) * 2, interpolation=cv2.INTER_AREA)
        return Patch(_photographed(surface, rng), np.asarray(target))

    def _surface(self, rng: Generator) -> tuple[Floats, Floats]:
        frame = self._surfaces[rng.integers(len(self._surfaces))]
        return _cut(frame, rng.uniform(0, frame.pixels.shape[1::-1]), between(rng, 0.85, 1.2), rng)

    def _real(self, rng: Generator) -> tuple[Floats, Floats]:
        """Each class as often as any other, centred near the defect's outline, where it shows best."""
        defects = list(self._defects.values())[rng.integers(len(self._defects))]
        frame, outline = defects[rng.integers(len(defects))]
        centre = outline[rng.integers(len(outline))] + rng.uniform(-0.33, 0.33, 2) * SIDE
        return _cut(frame, centre, between(rng, 0.72, 1.35), rng)


def _cut(frame: PreparedFrame, centre: np.ndarray, zoom: float, rng: Generator) -> tuple[Floats, Floats]:
    """Pushed inside the frame, so that its edge is often the patch's edge, as in inspection."""
    step = np.exp(rng.uniform(-0.1, 0.1, 2)) / zoom
    room = np.array(frame.pixels.shape[1::-1]) - 1 - step * (SIDE - 1)
    # A frame narrower than the patch lies along one side of it, and is mirrored to fill the rest.
    corner = np.where(
        room > 0, np.clip(centre - step * SIDE / 2, 0, np.abs(room)), room * rng.integers(2, size=2)
    )
    flip = rng.random(2) < 0.5
    matrix = np.column_stack([np.diag(np.where(flip, -step, step)), corner + flip * step * (SIDE - 1)])

    def warped(picture: Pixels, method: int) -> Floats:
        flags = method | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(picture, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)
        return cut.astype(np.float32)

    cover = (
        np.zeros((SIDE, SIDE), np.float32)
        if frame.mask is None
        else warped(frame.mask, cv2.INTER_LINEAR) / 255
    )
    return np.atleast_3d(warped(frame.pixels, cv2.INTER_CUBIC)), np.asarray(cover, np.float32)


def _transplant(surface: Floats, donor: Floats, cover: Floats) -> tuple[Floats, Floats]:
    """A real defect on another surface, so that the detector learns the defect and not its part."""
    blend = np.minimum(2 * cv2.GaussianBlur(cover, (0, 0), 1.5), 1)
    around = (cv2.blur(cover, (15, 15)) > 0.01) & (cover < 0.1)
    gain = (surface[around].mean() + 1) / (donor[around].mean() + 1) if around.any() else 0
    if not 0.5 < gain < 2:
        return donor, cover
    return surface + blend[..., np.newaxis] * (gain * donor - surface), cover


def _photographed(surface: Floats, rng: Generator) -> Pixels:
    """Under other light, and with other noise."""
    light = between(rng, 0.8, 1.25) * (1 + rng.uniform(0, 0.1) * noise(rng, SIDE, SIDE / 2))
    picture = 128 * (np.maximum(surface, 0) / 128) ** between(rng, 0.8, 1.25) * light[..., np.newaxis]
    if rng.random() < 0.3:
        picture = picture + rng.uniform(0, 3) * rng.standard_normal(picture.shape, np.float32)
    return as_rgb(np.clip(picture + 0.5, 0, 255).astype(np.uint8).squeeze())
