"""Pictures with hidden parts. Nothing here depends on the value of a hidden pixel."""

import cv2
import numpy as np

from rimsight.vision.arrays import Pixels, Visible

_SATURATED = 250
_LEAST_GLARE = 0.02  # of the picture. Anything smaller may be a bright defect
_GLARE_CORE = 7  # pixels across; a thinner saturated line is a scratch or an edge


def resized_visible(pixels: Pixels, visible: Visible, size: tuple[int, int]) -> tuple[Pixels, Visible]:
    """Each new pixel is the mean of the visible old ones under it, and is visible if half of them are."""
    if pixels.shape[1::-1] == size:
        return pixels, visible
    method = cv2.INTER_AREA if size[0] * size[1] < visible.size else cv2.INTER_LINEAR
    mask = visible * np.uint8(255)
    shown = cv2.resize(cv2.copyTo(pixels, mask), size, interpolation=method)
    weight = cv2.resize(mask, size, interpolation=method)
    divisor = weight if pixels.ndim == 2 else cv2.merge([weight] * 3)
    return np.asarray(cv2.divide(shown, divisor, scale=255)), np.asarray(weight >= 128)


def filled(pixels: Pixels, visible: Visible) -> Pixels:
    """Mirrors the picture into its hidden parts, so that a network sees its texture go on, with no edge."""
    if visible.all():
        return pixels
    if not visible.any():
        return np.zeros_like(pixels)
    # OpenCV numbers the visible pixels in reading order, and gives each pixel the nearest one's number.
    numbers = cv2.distanceTransformWithLabels(
        (~visible).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    hidden = np.array(np.nonzero(~visible))
    nearest = np.array(np.unravel_index(np.flatnonzero(visible)[numbers[*hidden] - 1], visible.shape))
    mirrored = np.clip(2 * nearest - hidden, 0, np.array(visible.shape)[:, np.newaxis] - 1)
    whole = pixels.copy()
    whole[*hidden] = pixels[*np.where(visible[*mirrored], mirrored, nearest)]
    return whole


def without_glare(pixels: Pixels, visible: Visible | None) -> Visible | None:
    """Also hides each large saturated area, unless that would hide most of what there is to see."""
    channels = np.atleast_3d(pixels).shape[2]
    white = cv2.inRange(pixels, (_SATURATED,) * channels, (255,) * channels) > 0
    seen = np.ones_like(white) if visible is None else visible
    core = np.ones((_GLARE_CORE, _GLARE_CORE), np.uint8)
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx((white & seen).astype(np.uint8), cv2.MORPH_OPEN, core)
    )
    large = stats[:, cv2.CC_STAT_AREA] >= _LEAST_GLARE * white.size
    large[0] = False
    if not large.any():
        return visible
    left = seen & (cv2.dilate(large.take(numbered.astype(np.intp)).astype(np.uint8), core) == 0)
    return left if left.sum() >= seen.sum() / 2 else visible
