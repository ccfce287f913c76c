"""Holding parts out, to set the threshold on."""

from dataclasses import dataclass

import numpy as np

from rimsight.errors import DataError
from rimsight_export.frames.prepared import PreparedFrame
from rimsight_export.frames.shots import part_numbers

_GOOD_HELD_OUT = 0.4
_MARKED_HELD_OUT = 0.12
_LEAST_PARTS = 5


@dataclass(frozen=True)
class Split:
    training: list[PreparedFrame]
    held_out: list[PreparedFrame]  # good frames, or marked ones if there are none
    held_out_parts: int
    part_of: dict[str, int]  # by a frame's name


def split_by_part(frames: list[PreparedFrame], seed: int) -> Split:
    parts = part_numbers([frame.pixels for frame in frames])
    good = np.array([frame.source.good for frame in frames])
    eligible = good if good.any() else np.array([frame.mask is not None for frame in frames])
    candidates = np.unique(parts[eligible])
    if len(candidates) < _LEAST_PARTS:
        raise DataError(
            f"There are {len(candidates)} different {'good' if good.any() else 'marked'} parts, "
            f"counting repeated shots once. At least {_LEAST_PARTS} are needed, and 125 work well."
        )
    count = max(round(len(candidates) * (_GOOD_HELD_OUT if good.any() else _MARKED_HELD_OUT)), 2)
    held = eligible & np.isin(parts, np.random.default_rng(seed).permutation(candidates)[:count])
    return Split(
        training=[frames[row] for row in np.flatnonzero(~held)],
        held_out=[frames[row] for row in np.flatnonzero(held)],
        held_out_parts=count,
        part_of={frame.source.name: int(part) for frame, part in zip(frames, parts, strict=True)},
    )
