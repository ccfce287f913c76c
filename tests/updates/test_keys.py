"""Rotation and revocation."""

import pytest

from rimsight.errors import UpdateError
from rimsight.updates.state import State
from rimsight.updates.statements import KeyChange
from rimsight.updates.trust import Roots, trusted_keys, with_key_change


def trusted_after(changes, named="R", then=None, revoked=""):
    """Each key is a letter, and "R+A-B" is an order from R that adds A and revokes B."""
    roots, state = Roots(frozenset(named)), State.model_construct()
    for change in changes.split():
        add, _, revoke = change[1:].lstrip("+").partition("-")
        assert change[0] in trusted_keys(state, roots)
        order = KeyChange.model_construct(add=tuple(add), revoke=tuple(revoke))
        state = with_key_change(state, order, change[0], roots)
    return "".join(sorted(trusted_keys(state, Roots(frozenset(then or named), frozenset(revoked)))))


@pytest.mark.parametrize(
    ("changes", "options", "trusted"),
    [
        pytest.param("R+A A-R A+B B-A", {}, "B", id="two rotations"),
        pytest.param("R+AB A-R", {}, "A", id="what a revoked key added goes with it"),
        pytest.param("R+AB A+B-R", {}, "AB", id="unless the same order adds it again"),
        pytest.param("R+A R-A R+A", {}, "R", id="a revocation is for ever"),
        pytest.param("R+T T-X S-R", {"named": "RS"}, "S", id="revoking any key makes no heir"),
        pytest.param("R+T T-R S-R", {"named": "RS"}, "S", id="another root can end a thief's heir"),
        pytest.param("R+AT T+U U-T A-R", {}, "A", id="an heir ends its rivals"),
        pytest.param("R+T T-R", {"then": "N"}, "N", id="an heir goes when its root leaves the settings"),
        pytest.param("R+T T-R", {"revoked": "R"}, "", id="or is revoked there"),
        pytest.param("R+A A-R A+B", {"then": "A"}, "AB", id="an heir can become a root"),
    ],
)
def test_who_is_trusted(changes, options, trusted):
    assert trusted_after(changes, **options) == trusted


def test_a_key_cannot_revoke_itself():
    with pytest.raises(UpdateError, match="itself"):
        trusted_after("R-R")


@pytest.fixture
def rotation(engineer, stranger):
    """From the engineer's key to the stranger's."""
    lines = (
        engineer.order(KeyChange, add=(stranger.public,)),
        stranger.order(KeyChange, revoke=(engineer.public,)),
    )
    return b"\n".join(lines)


def test_after_a_rotation_only_the_new_key_counts(rig, stranger, rotation, v2):
    for _ in range(2):
        rig.start().updater.hear_keys(rotation + b"\n")
        rig.settle()
        assert rig.updater.report().refused_order is None
    assert (rig.offer(v2), "revoked" in rig.refusal) == (None, True)
    assert rig.hear(stranger.pointer(v2)).phase == "refused"
    assert rig.hear(stranger.pointer(stranger.sign(rig.model))).phase == "probation"


def test_a_pointer_that_overtakes_its_key_is_obeyed_when_the_key_comes(rig, stranger, rotation):
    rig.hear(stranger.pointer(stranger.sign(rig.model)))
    rig.updater.hear_keys(rotation)
    assert rig.settle().phase == "probation"


def test_a_revoked_keys_model_runs_on_but_sets_no_floor_and_is_no_fallback(rig, stranger, rotation):
    rig.upgrade(10**9)
    rig.updater.hear_keys(rotation)
    rig.settle()
    assert (rig.start().running, list(rig.alarms.active())) == (10**9, ["model_untrusted"])
    rig.hear(stranger.pointer(stranger.sign(rig.model, 2)))
    assert (rig.running, rig.alarms.active()) == (2, {})
    rig.updater.roll_back()
    assert rig.running == 1


def test_a_held_model_is_refused_once_its_key_is_revoked(rig, rotation, v2):
    rig.updater.hold(True)
    rig.offer(v2)
    rig.updater.hear_keys(rotation)
    rig.updater.hold(False)
    assert (rig.settle().phase, rig.running) == ("refused", 1)
