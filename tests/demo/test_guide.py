import pytest

from rimsight_export.demo.descriptions import NEW
from rimsight_export.demo.guide import Guide
from tests.demo.results import result

PAGE = "http://127.0.0.1:8080/"
UNKNOWN = result("fail", "unknown", basis="unknown", seq=11)


@pytest.fixture
def told():
    guide = Guide(PAGE)
    assert "going by" in guide.remarks("good", result("pass"))[0]
    return lambda truth, answer: "\n".join(guide.remarks(truth, answer))


def test_each_step_is_told_once_when_it_happens(told):
    dust = result("fail", "dust", basis="described", seq=5)
    assert told("dust", dust).endswith(f"dust, named from its description alone: {PAGE}parts/5")
    assert told(NEW, UNKNOWN).endswith(f"unknown: {PAGE}parts/11")
    assert told(NEW, UNKNOWN) == ""
    assert "open Review" in told(NEW, UNKNOWN)
    flake = result("fail", "flake", lessons="1", seq=40)
    assert told(NEW, flake).endswith(f"flake, as you taught: {PAGE}parts/40")
    assert told("dust", dust) == told(NEW, UNKNOWN) == told(NEW, flake) == ""


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        ("dust", result("pass")),
        ("dust", result("fail", "sagging", basis="described")),
        ("dust", result("fail", "dust", lessons="1")),
        ("good", UNKNOWN),
        ("block", result("fail", "flake", lessons="1")),
        (NEW, result("error", error="too dark")),
        (NEW, result("fail", "dust", basis="described")),
        (NEW, result("fail", "scratch", lessons="1")),
        (NEW, result("fail", "flake")),
    ],
)
def test_a_step_that_did_not_happen_is_not_told(told, truth, answer):
    assert told(truth, answer) == ""


def test_nobody_is_asked_for_a_lesson_that_was_already_given(told):
    assert told(NEW, result("fail", "flake", lessons="1"))
    assert not any(told(NEW, UNKNOWN) for _ in range(5))


def test_a_taught_name_cannot_steer_the_terminal(told):
    assert "a\\x1b[2J\\nb" in told(NEW, result("fail", "a\x1b[2J\nb", lessons="1"))
