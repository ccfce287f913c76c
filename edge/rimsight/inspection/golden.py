"""Golden inputs: proof that a graph computes on this device what it computed in training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rimsight.errors import ModelError
from rimsight.model.archive import ModelFile
from rimsight.model.records import read_record
from rimsight.vision.arrays import Floats, Pixels

# Rounding differs between CPUs, and GPUs use TF32; int8 overflow is many times larger.
TOLERANCE = 0.02

Graph = Callable[[Pixels], Floats]


@dataclass(frozen=True)
class Golden:
    pictures: Pixels  # [n, height, width, 3], synthetic
    outputs: Floats  # [n, ...]

    @classmethod
    def record(cls, graph: Graph, pictures: Pixels) -> "Golden":
        return cls(pictures, np.stack([graph(picture) for picture in pictures]))

    def reproduced_by(self, graph: Graph) -> bool:
        return all(
            relative_error(graph(picture), output) <= TOLERANCE
            for picture, output in zip(self.pictures, self.outputs, strict=True)
        )


def require_golden(file: ModelFile, precision: str, provider: str, record: str, graph: Graph) -> None:
    if not read_record(file, record, Golden).reproduced_by(graph):
        raise ModelError(f"The model's {precision} graph fails its golden check on this {provider} device.")


def relative_error(actual: Floats, expected: Floats) -> float:
    return float(np.linalg.norm(actual - expected) / max(float(np.linalg.norm(expected)), 1e-12))
