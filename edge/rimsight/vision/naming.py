"""What a recogniser says about one defect."""

from dataclasses import dataclass
from typing import Literal

Basis = Literal["seen", "described", "adapted", "unknown"]

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Naming:
    label: str
    basis: Basis
    confidence: float
    runner_up: str | None = None
    nearest_example: str | None = None
    attributes: tuple[str, ...] = ()
