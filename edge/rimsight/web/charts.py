"""The numbers behind the Pareto chart and the chart of yield over time."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from rimsight.history.index import HOUR, MINUTE
from rimsight.history.search import History

_BARS = 7
_POINTS = 72
_DAY = 24 * HOUR
_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, _DAY)
_FLOORS = (0.99, 0.98, 0.95, 0.9, 0.8, 0.5, 0.0)


@dataclass(frozen=True)
class Bar:
    label: str | None  # None for all the others together
    count: int
    length: float
    cumulative: float


def pareto(counts: Counter[str]) -> list[Bar]:
    ranked: list[tuple[str | None, int]] = [*counts.most_common()]
    if len(ranked) > _BARS:
        ranked[_BARS - 1 :] = [(None, sum(count for _, count in ranked[_BARS - 1 :]))]
    longest = max((count for _, count in ranked), default=1)
    sums = accumulate(count for _, count in ranked)
    return [
        Bar(label, count, count / longest, so_far / counts.total())
        for (label, count), so_far in zip(ranked, sums, strict=True)
    ]


def share_passed(verdicts: Counter[str]) -> float | None:
    """Errors count against it, as the PLC rejects them too. Parts that were not judged are left out."""
    judged = verdicts.total() - verdicts["not_judged"]
    return verdicts["pass"] / judged if judged else None


@dataclass(frozen=True)
class Point:
    x: float  # 0 to 1, as is y
    y: float
    share: float
    parts: int
    time: str
    follows: bool  # there is no pause between it and the point before


@dataclass(frozen=True)
class YieldChart:
    points: list[Point]
    floor: float
    times: list[str]  # at the start, the middle and the end
    verdicts: Counter[str]


def yield_chart(history: History, since: int, until: int) -> YieldChart | None:
    if not (period := history.period()) or (since := max(since, period[0])) >= (
        until := min(until, period[1])
    ):
        return None
    seconds = until - since
    step = next(
        (each for each in _STEPS if seconds <= each * _POINTS), _DAY * math.ceil(seconds / _POINTS / _DAY)
    )
    # Whole hours are read from their own rows, which are sixty times fewer.
    first = min(-(-since // HOUR) * HOUR, until) if step >= HOUR else since
    last = max(until // HOUR * HOUR, first) if step >= HOUR else until
    steps = history.verdicts(first, last, step)
    for start, end, joins in (
        (since, first, first),
        (last, until, first + max(last - first - 1, 0) // step * step),
    ):
        for verdicts in history.verdicts(start, end, HOUR).values():
            steps[joins] = steps.get(joins, Counter()) + verdicts
    shares = {start: share for start in sorted(steps) if (share := share_passed(steps[start])) is not None}
    floor = next(each for each in _FLOORS if each <= min(shares.values(), default=0))
    form = "%H:%M" if seconds <= _DAY else "%d %b %H:%M" if seconds <= 7 * _DAY else "%d %b %Y"

    def written(moment: float) -> str:
        return datetime.fromtimestamp(moment).strftime(form)

    points = [
        Point(
            min((start - since + min(step, seconds) / 2) / seconds, 1),
            (share - floor) / (1 - floor),
            share,
            steps[start].total(),
            written(start),
            start - step in shares,
        )
        for start, share in shares.items()
    ]
    times = [written(since + seconds * part / 2) for part in range(3)]
    return YieldChart(points, floor, times, sum(steps.values(), Counter()))
