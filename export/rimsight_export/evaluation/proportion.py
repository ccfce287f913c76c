"""A count out of a total, with exact confidence bounds."""

from typing import Self

from pydantic import BaseModel, ConfigDict
from scipy.special import betaincinv

CONFIDENCE_LEVEL = 0.95


class Figures(BaseModel):
    """A part of the JSON that `evaluate` prints."""

    model_config = ConfigDict(frozen=True)


class Proportion(Figures):
    count: int
    total: int
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        """Two-sided bounds (Clopper and Pearson, 1934), which hold even for 0 or all of a few."""
        tail = (1 - CONFIDENCE_LEVEL) / 2
        return cls(
            count=count,
            total=total,
            value=count / total,
            low=betaincinv(count, total - count + 1, tail) if count else 0,
            high=betaincinv(count + 1, total - count, 1 - tail) if count < total else 1,
        )


def share_true(flags: list[bool]) -> Proportion:
    return Proportion.of(sum(flags), len(flags))


def share_if_any(flags: list[bool]) -> Proportion | None:
    return share_true(flags) if flags else None


def percent(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{fraction:.1%}"
