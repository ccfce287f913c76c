"""A control chart of one measure: a baseline that is learnt once, and a moving mean held against it."""

import math
from typing import Annotated

from pydantic import BaseModel, Field

from rimsight.station.drift.measures import Scale
from rimsight.station.drift.settings import DriftConfig

BLOCK = 20  # frames; the spread of blocks, unlike that of frames, allows for neighbours being alike
_ERRORS = 5  # standard errors from the baseline to the limit
_CLEARS_AT = 0.5  # of the limit

_Value = Annotated[float, Field(ge=-100, le=100)]


class Chart(BaseModel):
    is_learnt: bool = False
    is_drifting: bool = False
    blocks: int = Field(default=0, ge=0, le=10**9)  # that the baseline rests on
    baseline: _Value = 0
    squares: float = Field(default=0, ge=0, allow_inf_nan=False)  # of those blocks' distances from it
    recent: list[_Value] = []  # the means of the latest blocks
    count: int = Field(default=0, ge=0, lt=BLOCK)  # frames of the block in hand
    mean: _Value = 0

    @property
    def now(self) -> float | None:
        return sum(self.recent) / len(self.recent) if self.recent else None

    def add(self, value: float, scale: Scale, config: DriftConfig) -> bool:
        """Whether the baseline or the state has changed."""
        self.count = count = self.count + 1
        self.mean += (value - self.mean) / count
        if count < BLOCK:
            return False
        block, self.count, self.mean = self.mean, 0, 0
        self.recent = [*self.recent, block][-math.ceil(config.window_frames / BLOCK) :]
        if not self.is_learnt:
            self._learn(block, config)
            return True
        was_drifting = self.is_drifting
        shift = sum(self.recent) / len(self.recent) - self.baseline
        limit = self.limit(scale, config) * (_CLEARS_AT if was_drifting else 1)
        self.is_drifting = (shift if scale.is_share else abs(shift)) > limit
        return self.is_drifting != was_drifting

    def limit(self, scale: Scale, config: DriftConfig) -> float:
        """How far the moving mean may lie from the baseline. Both are uncertain."""
        variance = self.squares / max(self.blocks - 1, 1)
        error = math.sqrt(variance * (1 / max(len(self.recent), 1) + 1 / max(self.blocks, 1)))
        return config.tolerance * max(_ERRORS * error, scale.least_shift)

    def _learn(self, block: float, config: DriftConfig) -> None:
        self.blocks += 1
        distance = block - self.baseline
        self.baseline += distance / self.blocks
        self.squares += distance * (block - self.baseline)
        self.is_learnt = self.blocks * BLOCK >= config.learn_frames
