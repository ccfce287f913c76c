"""Covering a large frame with tiles, so that time and memory grow only with the area that is inspected."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.frames import CELL, GRID

TILE = 896  # pixels; a frame up to this size is one tile
HALO = 64  # pixels of context around a tile, which are computed and then dropped

_STEP = GRID // CELL
Window = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    pixels: Window  # what the network sees
    cells: Window  # the part of the frame's heat map that this tile gives
    own_cells: Window  # the same part, within the tile's heat map


def tiles_over(wanted: NDArray[np.bool_]) -> Iterator[Tile]:
    """`wanted` has a value for each cell of the heat map. A tile shrinks to its wanted cells."""
    for top, bottom in _spans(wanted.shape[0]):
        for left, right in _spans(wanted.shape[1]):
            x, y, width, height = cv2.boundingRect(wanted[top:bottom, left:right].astype(np.uint8))
            if width:
                down = _with_halo(top + y, height, wanted.shape[0])
                across = _with_halo(left + x, width, wanted.shape[1])
                yield Tile(*zip(down, across, strict=True))


def _spans(cells: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, cells // _STEP, -(-cells * CELL // TILE) + 1).round().astype(int) * _STEP
    return list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))


def _with_halo(start: int, length: int, cells: int) -> tuple[slice, slice, slice]:
    first = max((start - HALO // CELL) // _STEP * _STEP, 0)
    last = min(-(-(start + length + HALO // CELL) // _STEP) * _STEP, cells)
    own = start - first
    return slice(first * CELL, last * CELL), slice(start, start + length), slice(own, own + length)
