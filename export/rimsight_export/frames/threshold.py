"""Where to reject, from frames that the detector was not trained on."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rimsight.vision.arrays import Floats
from rimsight.vision.regions import find_regions
from rimsight_export.frames.prepared import Mask

_CANDIDATES = np.arange(0.0, 6.5, 0.5)
_MOST_REGIONS = 50


def supported_rate(parts: int) -> float:
    """A new good part outscores all of n others one time in n + 1."""
    return 1 / (parts + 1)


def reject_threshold(peaks: Sequence[float], parts: int, rate: float) -> float:
    """The peak that `rate` of good frames reach. `peaks` are from `parts` parts, perhaps shot repeatedly.

    Half a part is kept in hand for the smallness of the sample. Beyond the highest peak, the tail is taken to
    be exponential.
    """
    ordered = np.sort(peaks)
    if rate >= supported_rate(parts):
        return float(np.quantile(ordered, 1 - rate + supported_rate(parts) / 2, method="higher")) + 1e-3
    tail = ordered[-max(len(ordered) // 4, 2) :]
    # Widened, since a short tail often underrates its own spread.
    decay = max(float(np.mean(tail[1:] - tail[0])) * (1 + 2 / len(tail)), 0.5)
    top = reject_threshold(peaks, parts, supported_rate(parts))
    return top + decay * math.log(supported_rate(parts) / rate)


def region_threshold(heats: Sequence[Floats], masks: Sequence[Mask]) -> float:
    """With no good parts: the threshold with the best F1 of regions that touch marked defects."""
    found, true = [], []
    for heat, mask in zip(heats, masks, strict=True):
        count, numbered = cv2.connectedComponents((mask > 0).astype(np.uint8))
        best = np.full(count, -np.inf)
        for region in find_regions(heat, _CANDIDATES[0], mask.shape[::-1], _MOST_REGIONS)[0]:
            x, y, width, height = region.box
            touched = np.setdiff1d(numbered[y : y + height, x : x + width], 0)
            best[touched] = np.maximum(best[touched], region.peak)
            found.append((region.peak, len(touched) > 0))
        true += best[1:].tolist()

    def f1(threshold: float) -> float:
        hits = sum(peak >= threshold for peak in true)
        imagined = sum(peak >= threshold and not touches for peak, touches in found)
        return 2 * hits / max(hits + len(true) + imagined, 1)

    return float(max(_CANDIDATES, key=f1))
