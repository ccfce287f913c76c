"""The charts, against plain counting of the same results."""

import random
from collections import Counter

import pytest

from rimsight.alarms import Alarms
from rimsight.history import index
from rimsight.history.search import Search, open_history
from rimsight.station.journal_file import FILE_NAME, open_database
from rimsight.web.charts import pareto, yield_chart
from tests.history.test_search import made_up
from tests.support.big_journal import END


@pytest.mark.parametrize("has_steps", [False, True])
@pytest.mark.parametrize("gap", [2, 60, 900, 20_000, 500_000])
def test_each_point_is_the_yield_of_a_run_of_the_listed_parts(tmp_path, gap, has_steps):
    rng, clock, timed = random.Random(gap), END, []
    for seq in range(1, 301):
        clock += rng.randrange(2 * gap)
        if has_steps and rng.random() < 0.03:
            clock += rng.choice([-50, -9, 40]) * gap
        second = rng.randrange(200) if has_steps and seq == 150 else clock  # a dead clock battery
        timed.append((second, made_up(rng, seq, second)))
    with open_database(tmp_path, Alarms()) as database, database:
        database.executemany("INSERT INTO results VALUES (?, ?)", [(r.seq, r.to_json()) for _, r in timed])
        index.add(database, after=0)
    timed.sort(key=lambda each: each[0])
    with open_history(tmp_path / FILE_NAME) as history:
        for _ in range(25):
            ends = sorted(second // 60 * 60 + rng.choice([0, 60]) for second, _ in rng.sample(timed, 2))
            search = Search(*(end if rng.random() < 0.8 else None for end in ends))
            since, until = search.times
            listed = [result for second, result in timed if since <= second < until]
            labels = Counter(label for result in listed for label in {d.label for d in result.defects})
            assert {bar.label: bar.count for bar in pareto(history.labels(search))} == labels
            chart, verdicts = yield_chart(history, since, until), [result.verdict for result in listed]
            assert (chart.verdicts if chart else Counter()) == Counter(verdicts)
            points = chart.points if chart else []
            assert are_runs(points, verdicts)
            assert all(0 <= point.x <= 1 and 0 <= point.y <= 1 for point in points)
            assert [point.x for point in points] == sorted(point.x for point in points)
            assert len(points) <= 73


def are_runs(points, verdicts):
    """Whether the points share out the verdicts in order. A step in which nothing was judged has none."""
    if not points:
        return set(verdicts) <= {"not_judged"}
    run = verdicts[: points[0].parts]
    judged = len(run) - run.count("not_judged")
    if (
        judged
        and points[0].share == run.count("pass") / judged
        and are_runs(points[1:], verdicts[len(run) :])
    ):
        return len(run) == points[0].parts
    return verdicts[:1] == ["not_judged"] and are_runs(points, verdicts[1:])


@pytest.mark.parametrize("kinds", [0, 1, 7, 8, 40])
def test_the_bars_fall_and_leave_out_nothing(kinds):
    counts = Counter({f"kind{number}": number + 1 for number in range(kinds)})
    bars = pareto(counts)
    named = [(bar.label, bar.count) for bar in bars if bar.label]
    assert named == counts.most_common(7 if kinds <= 7 else 6)
    assert sum(bar.count for bar in bars) == counts.total()
    assert not bars or bars[-1].cumulative == max(bar.length for bar in bars) == 1
