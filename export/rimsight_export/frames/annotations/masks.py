"""Mask PNGs, in MVTec's layout."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from rimsight.errors import DataError
from rimsight.inspection.masks import mask_strength
from rimsight.inspection.picture_files import pictures_under
from rimsight.names import class_key, file_key
from rimsight_export.frames.annotations import shapes
from rimsight_export.frames.annotations.files import read_bytes
from rimsight_export.frames.annotations.shapes import Size
from rimsight_export.frames.labelled import TrueRegion

MASK_ENDING = "_mask.png"
_LARGEST_INDEX = 31  # a mask no brighter than this numbers its regions, and has no soft edges
# As shares of the brightest pixel: fainter pixels join nothing, and a part that stays faint is a speck.
_JOINING, _SPECK = 1 / 8, 1 / 4
# Soft edges also shed bright crumbs: parts of a few pixels, and a small share of the largest part.
_CRUMB_PIXELS, _CRUMB_SHARE = 10, 1 / 100
_CRUMBS_PER_REGION = 100


def is_mask_name(path: Path) -> bool:
    return path.name.lower().endswith(MASK_ENDING)


def find_masks(folder: Path, data: Path, pictures: Sequence[Path]) -> dict[Path, Path]:
    """The mask of each picture that has one."""
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Give --masks a folder with a subfolder for each class.")
    masks = {_place(mask.relative_to(folder)): mask for mask in pictures_under(folder)}
    found = {}
    for picture in pictures:
        for ending in (MASK_ENDING, ".png"):
            mask = masks.get(_place(picture.with_name(picture.stem + ending).relative_to(data)))
            if mask and mask.resolve() != picture.resolve():
                found[picture] = mask
                break
    return found


def _place(relative: Path) -> tuple[str, ...]:
    return *map(class_key, relative.parts[:-1]), file_key(relative.name)


def mask_regions(file: Path, label: str, size: Size) -> Iterator[TrueRegion]:
    """One for each connected part. Its edge lies at half of its own brightest pixel."""
    strength = mask_strength(read_bytes(file))
    height, width = strength.shape
    if (width, height) != size:
        raise ValueError(f"it is {width} x {height}, and its picture is {size[0]} x {size[1]}")
    if strength.max() <= _LARGEST_INDEX:
        strength = np.minimum(strength, 1)
    brightest = int(strength.max())
    marked = (strength > _JOINING * brightest).astype(np.uint8)
    # Measuring millions of parts would take gigabytes.
    shapes.require_region_count(cv2.connectedComponents(marked)[0] // _CRUMBS_PER_REGION)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(marked)
    soft = bool(((strength > 0) & (strength < brightest / 2)).any())
    least = min(_CRUMB_PIXELS, _CRUMB_SHARE * stats[1:, cv2.CC_STAT_AREA].max()) if soft else 0
    for part in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= least):
        x, y, width, height, _ = stats[part].tolist()
        window = np.s_[y : y + height, x : x + width]
        own = np.where(parts[window] == part, strength[window], 0)
        if own.max() >= _SPECK * brightest:
            yield shapes.bitmap(label, own >= own.max() / 2, (x, y), size)
