"""Dividing a picture into numbered regions. Hidden pixels belong to none."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Pixels, Visible
from rimsight.vision.frames import as_rgb
from rimsight.vision.occlusion import filled

# Height x width: each pixel's region, numbered in the grid's reading order, or HIDDEN.
Labels = NDArray[np.int32]
# Grey or RGB, of 8 or 16 bits.
DeepPixels = NDArray[np.uint8 | np.uint16]

HIDDEN = -1
_SEED = 0.4  # of a block's side. Smaller seeds get walled in by texture, and leave regions of a few pixels


def grid_blocks(shape: tuple[int, ...], visible: Visible | None, across: int) -> Labels:
    """The fixed division into across x across blocks."""
    rows, columns = (_positions(side, across).astype(np.int32) for side in shape[:2])
    return without_hidden(np.add.outer(rows * np.int32(across), columns), visible)


def segment(pixels: DeepPixels, visible: Visible | None, across: int) -> Labels:
    """A watershed from the middle of each block, so borders follow edges and region n stays at block n."""
    picture = eight_bit(pixels) if visible is None else filled(eight_bit(pixels), visible)
    blocks = grid_blocks(pixels.shape, None, across)
    rows, columns = (
        np.abs(_positions(side, across) % 1 - 0.5) <= max(_SEED, across / side) / 2 for side in blocks.shape
    )
    # OpenCV gives up the outermost pixels, and takes 0 for "not yet decided".
    markers = np.zeros((len(rows) + 2, len(columns) + 2), np.int32)
    markers[1:-1, 1:-1] = (blocks + 1) * np.outer(rows, columns)
    smooth = np.asarray(cv2.GaussianBlur(picture, (5, 5), 0), np.uint8)
    cv2.watershed(cv2.copyMakeBorder(as_rgb(smooth), 1, 1, 1, 1, cv2.BORDER_REPLICATE), markers)
    grown = markers[1:-1, 1:-1]
    # The lines that it leaves between regions go to a neighbour.
    neighbour = cv2.dilate(grown.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    labels = np.where(grown > 0, grown, neighbour) - 1
    return without_hidden(np.where(labels >= 0, labels, blocks), visible)


def without_hidden(labels: Labels, visible: Visible | None) -> Labels:
    shown = labels if visible is None else np.where(visible, labels, HIDDEN)
    return np.ascontiguousarray(shown, np.int32)


def eight_bit(pixels: DeepPixels) -> Pixels:
    return np.asarray(pixels >> 8 if pixels.dtype == np.uint16 else pixels, np.uint8)


def _positions(side: int, across: int) -> NDArray[np.float64]:
    """Where each pixel's middle lies, measured in blocks."""
    return np.asarray((np.arange(side) + 0.5) * across / side)
