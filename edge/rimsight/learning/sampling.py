"""Bounding a cost with a sample that is the same on every run."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def evenly_spaced(items: Sequence[Item], most: int) -> Sequence[Item]:
    """The first item and every nth after it, with the least n that gives no more than `most`."""
    return items[:: -(-len(items) // most)]
