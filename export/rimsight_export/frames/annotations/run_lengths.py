"""COCO's run-length masks. pycocotools would be one more compiled package on the device."""

import numpy as np
from numpy.typing import NDArray

_FIRST_CHARACTER = ord("0")
_BITS, _VALUE, _SIGN, _MORE = 5, 0x1F, 0x10, 0x20
_MOST_BITS = 64


def decode_runs(
    counts: list[int] | str, height: int, width: int
) -> tuple[NDArray[np.bool_], tuple[int, int]]:
    """Only the columns that hold the region, and their origin.

    Runs go down the columns, and alternate from background.
    """
    runs = _unpack(counts) if isinstance(counts, str) else counts
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"the run lengths of a mask do not add up to its {width} x {height} pixels")
    left, above = divmod(runs[0], height)
    runs = [above, *runs[1:]]
    if len(runs) % 2:
        runs[-1] %= height
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, height).T, (left, 0)


def _unpack(text: str) -> list[int]:
    """Signed numbers, low bits first. From the fourth, each is a difference from the last run but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - _FIRST_CHARACTER
        if not 0 <= code < 2 * _MORE or shift > _MOST_BITS:
            raise ValueError("the run lengths of a mask are damaged")
        value |= (code & _VALUE) << shift
        shift += _BITS
        if not code & _MORE:
            value -= 1 << shift if code & _SIGN else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
