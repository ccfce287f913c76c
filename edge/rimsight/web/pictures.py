"""Frames, heat maps and thumbnails, as a browser takes them."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from rimsight.errors import PictureError
from rimsight.history.pictures import kept_pictures
from rimsight.inspection.decoding import Picture, PictureSource, load_picture
from rimsight.inspection.look import Look
from rimsight.inspection.overlay import heat_glow
from rimsight.inspection.result import Defect, Result
from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.frames import as_rgb
from rimsight.vision.levels import Levels
from rimsight.vision.regions import Box, crop_around

_THUMBNAIL_SIDE = 256
_LEAST_CONTEXT = 72  # pixels around a defect
_HEAT_SIDE = 400
_REMEMBERED_THUMBNAILS = 512


@dataclass(frozen=True)
class Shown:
    """A frame as the templates draw it. Coordinates are in its own pixels, whatever size it is sent in."""

    camera: str
    width: int
    height: int
    address: str
    heat: str | None
    defects: list[Defect]


def defects_in(result: Result, camera: str) -> list[Defect]:
    return [defect for defect in result.defects if (defect.camera or "") == camera]


def inline(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def as_jpeg(pixels: Pixels, most_side: int) -> bytes:
    # Skipping rows first makes a huge frame as cheap as a small one.
    step = max(max(pixels.shape[:2]) // (2 * most_side), 1)
    pixels = pixels[::step, ::step]
    if (scale := most_side / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        pixels = np.asarray(cv2.resize(pixels, size))
    return bytes(
        simplejpeg.encode_jpeg(np.ascontiguousarray(as_rgb(pixels)), 85, colorsubsampling="420", fastdct=True)
    )


def heat_layer(margin: Floats | None) -> str | None:
    """The browser stretches it over the frame."""
    if margin is None:
        return None
    if (step := -(-max(margin.shape) // _HEAT_SIDE)) > 1:
        # By the maximum, or a small defect would fall between the samples.
        margin = np.asarray(
            cv2.dilate(margin, np.ones((step, step), np.uint8))[step // 2 :: step, step // 2 :: step]
        )
    colours, opacity = heat_glow(margin)
    layer = np.dstack([colours[..., ::-1], (opacity * 255).astype(np.uint8)])
    return inline(cv2.imencode(".png", layer)[1].tobytes(), "png")


def readable(source: PictureSource, levels: Levels, side: int) -> Picture | None:
    try:
        return load_picture(source, levels, side // 2)
    except PictureError:
        return None


def shown_inline(look: Look, levels: Levels, side: int) -> Shown | None:
    """With the picture in the page itself, so that it can never be beside another part's verdict."""
    if not (picture := readable(look.picture, levels, side)):
        return None
    address = inline(as_jpeg(picture.pixels, side))
    return Shown(look.camera, picture.width, picture.height, address, None, list(look.result.defects))


class Thumbnails:
    def __init__(self, state_dir: Path, levels: Callable[[str | None, str], Levels]) -> None:
        self._state_dir, self._levels = state_dir, levels
        self._made = lru_cache(_REMEMBERED_THUMBNAILS)(self._make)

    def of(self, result: Result, number: int = 0) -> bytes | None:
        """Around one of its defects, or else of the whole frame."""
        defect = result.defects[number] if number < len(result.defects) else None
        kept = [
            p
            for p in kept_pictures(self._state_dir, result)
            if not defect or p.camera == (defect.camera or "")
        ]
        box = defect.box if defect and defect.area_px is not None else None
        return self._made(kept[0].path, box, self._levels(result.recipe, kept[0].camera)) if kept else None

    def _make(self, path: Path, box: Box | None, levels: Levels) -> bytes | None:
        if not (picture := readable(path, levels, 0 if box else 2 * _THUMBNAIL_SIDE)):
            return None
        pixels = crop_around(picture.pixels, box, _LEAST_CONTEXT) if box else picture.pixels
        return as_jpeg(pixels, _THUMBNAIL_SIDE)
