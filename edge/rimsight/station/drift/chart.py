"""A control chart of one measure: a baseline that is learnt once, and a moving mean held against it."""

import math
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, Field

from rimsight.station.drift.measures import Scale
from rimsight.station.drift.settings import DriftConfig

BLOCK = 20  # frames; the spread of blocks, unlike that of frames, allows for neighbours being alike
_ERRORS = 5  # standard errors from the baseline to the limit
_CLEARS_AT = 0.5  # of the limit, for a whole window

_Value = Annotated[float, Field(ge=-100, le=100)]


class Chart(BaseModel):
    is_learnt: bool = False
    alarm_at: _Value | None = None  # the moving mean that the alarm states
    calm_blocks: int = 0  # in a row, under an alarm
    blocks: int = Field(default=0, ge=0, le=10**9)  # that the baseline rests on
    baseline: _Value = 0
    squares: float = Field(default=0, ge=0, allow_inf_nan=False)  # of those blocks' distances from it
    recent: list[_Value] = []  # the means of the latest blocks
    count: int = Field(default=0, ge=0, lt=BLOCK)  # frames of the block in hand
    mean: _Value = 0

    @property
    def now(self) -> float | None:
        return fmean(self.recent) if self.recent else None

    def add(self, value: float, scale: Scale, config: DriftConfig) -> bool:
        """Whether the baseline has been completed, or the alarm has changed."""
        self.count = count = self.count + 1
        self.mean += (value - self.mean) / count
        if count < BLOCK:
            return False
        block, self.count, self.mean = round(self.mean, 5), 0, 0
        self.recent = [*self.recent, block][-math.ceil(config.window_frames / BLOCK) :]
        if not self.is_learnt:
            self._learn(block, config)
            return self.is_learnt
        before = self.alarm_at
        self._judge(fmean(self.recent), scale, config.tolerance * max(self._chance(), scale.least_shift))
        return self.alarm_at != before

    def _chance(self) -> float:
        """How far chance can take the moving mean from the baseline, which is uncertain too."""
        blocks = max(self.blocks, 2)
        error = math.sqrt(self.squares / (blocks - 1) * (1 / len(self.recent) + 1 / blocks))
        # Student's t to the first order: few blocks tell their own spread poorly.
        return error * _ERRORS * (1 + (_ERRORS**2 + 1) / (4 * (blocks - 1)))

    def _judge(self, now: float, scale: Scale, limit: float) -> None:
        shift = max(way * (now - self.baseline) for way in scale.ways)
        # Each new wording is published, so the alarm's figure follows only in large steps.
        if shift > limit and (self.alarm_at is None or abs(now - self.alarm_at) > limit):
            self.alarm_at = now
        is_calm = self.alarm_at is not None and shift < _CLEARS_AT * limit
        self.calm_blocks = self.calm_blocks + 1 if is_calm else 0
        if self.calm_blocks >= len(self.recent):
            self.alarm_at, self.calm_blocks = None, 0

    def _learn(self, block: float, config: DriftConfig) -> None:
        self.blocks += 1
        distance = block - self.baseline
        self.baseline += distance / self.blocks
        self.squares += distance * (block - self.baseline)
        self.is_learnt = self.blocks * BLOCK >= config.learn_frames
