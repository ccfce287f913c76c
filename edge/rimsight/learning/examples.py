"""The pictures that a model has learnt from, as features."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats

Texts = NDArray[np.str_]

GROUP_TRUST = np.float32(0.95)  # in a label that a person gave to another picture of the same group
MOST_GUESS_TRUST = 0.94  # in a label that the model gave


@dataclass(frozen=True)
class Examples:
    features: Floats  # [n, d]
    labels: Texts  # [n]; empty where there is none yet
    names: Texts  # [n]: each file's path within its data folder
    digests: Texts  # [n]: of the pixels that the network saw
    trust: Floats  # [n]: 1 where a person gave the label, else the chance that it is right
    groups: Texts  # [n]: shared by views of one part; for a group's member, the confirmed picture's digest

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, selection: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[selection] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        parts = ([getattr(self, field.name), getattr(other, field.name)] for field in fields(self))
        return type(self)(*map(np.concatenate, parts))

    @property
    def confirmed(self) -> NDArray[np.bool_]:
        return self.trust >= 1

    @property
    def guessed(self) -> NDArray[np.bool_]:
        return self.trust < GROUP_TRUST
