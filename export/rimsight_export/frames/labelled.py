"""A frame, with whatever its owner knows about it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rimsight.names import GOOD


@dataclass(frozen=True)
class TrueRegion:
    label: str
    box: tuple[int, int, int, int]  # x, y, width and height, inside the frame
    mask: NDArray[np.bool_]  # [height, width]: of the box, not of the frame
    exact: bool  # False where only a box was drawn, so that the mask is all of it


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    name: str  # its path within the data folder
    label: str  # GOOD, its class folder, or else the class of its largest region
    regions: tuple[TrueRegion, ...] = ()  # none for a good frame, and where nobody marked the defect

    @property
    def good(self) -> bool:
        return self.label == GOOD
