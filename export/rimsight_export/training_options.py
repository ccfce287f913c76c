"""What `rimsight train` is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rimsight_export.presets import DEFAULT_PRESET, PresetName

DEFAULT_FALSE_REJECTS = 0.02
DEFAULT_STEPS = 3000


@dataclass(frozen=True)
class TrainOptions:
    data: Path
    out: Path
    attributes: Path | None = None
    masks: Path | None = None
    unlabelled: Path | None = None
    preset: PresetName = DEFAULT_PRESET
    method: Literal["default", "paper"] = "default"
    backbone: str | None = None
    weights: Path | None = None
    false_rejects: float = DEFAULT_FALSE_REJECTS
    steps: int = DEFAULT_STEPS
    name: str | None = None
    version: int = 1
    seed: int = 0
