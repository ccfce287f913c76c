import random

import pytest

from rimsight.fleet.planning import Policy, decide
from rimsight.fleet.rejects import reject_jump
from rimsight.fleet.standing import Standing
from rimsight.fleet.view import Station
from rimsight.station.health import Status
from rimsight.updates.report import Rates, UpdateReport
from rimsight.updates.statements import ReleaseId

OLD, NEW = (ReleaseId(name="hub", release=number, sha256=str(number) * 64) for number in (1, 2))


def next_step(stages, canaries=(), on_hold=""):
    standings = {name: Standing(stage) for name, stage in zip("abcd", stages.split(), strict=False)}
    status = Status.model_construct(state="online", ready=True)
    stations = {
        name: Station(name, status, UpdateReport(running=OLD, hold=name in on_hold)) for name in standings
    }
    decision = decide(NEW, Policy(1, 2, 0.02), stations, standings, (), canaries)
    return decision.step, "".join(decision.names)


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("offline queued queued", ("canaries", "b")),
        ("probation queued", ("wait", "a")),
        ("offline offline", ("wait", "ab")),
        ("installed queued queued queued", ("wave", "bc")),
        ("installed held offline queued", ("wave", "d")),
        ("installed held offline unable", ("absent", "c")),
        ("installed failed queued", ("halt", "")),
        ("installed held", ("end", "")),
    ],
)
def test_the_next_step(stages, expected):
    assert next_step(stages) == expected


def test_a_station_on_hold_is_no_canary():
    assert next_step("queued queued", on_hold="a") == ("canaries", "b")
    assert next_step("queued", on_hold="a") == ("wait", "a")


def rates(*counts):
    return {
        str(number): (Rates(results=n0, rejects=k0), Rates(results=n1, rejects=k1))
        for number, (k0, n0, k1, n1) in enumerate(counts)
    }


@pytest.mark.parametrize(
    ("counts", "is_jump"),
    [
        ([(20, 1000, 15, 100)], True),
        ([(20, 1000, 1, 3)], False),
        ([(0, 0, 50, 50)], False),
        ([(20, 1000, 6, 100)], False),
        ([(20, 1000, 6, 100)] * 10, True),
        ([(10, 1000, 0, 10), (50, 100, 500, 1000)], False),
        ([(100, 100, 100, 100)] * 2, False),
        ([(-5, 10, 10**400, 10**400), (1, 10, 11, 10)], False),
    ],
)
def test_only_a_real_rise_in_rejects_counts(counts, is_jump):
    assert bool(reject_jump(rates(*counts), 0.02)) == is_jump


def test_chance_alone_does_not_halt_a_large_fleet():
    rng = random.Random(0)

    def rejects(results):
        return sum(rng.random() < 0.05 for _ in range(results)), results

    assert reject_jump(rates(*[(*rejects(300), *rejects(100)) for _ in range(1000)]), 0.02) is None
