"""Whom a station trusts, and which orders and releases it takes. Pure: no I/O, and no clock."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rimsight.errors import UpdateError
from rimsight.updates.signatures import unseal
from rimsight.updates.state import State
from rimsight.updates.statements import KeyChange, Needs, Order, Release, ReleaseId, counter_name


@dataclass(frozen=True)
class Roots:
    """The keys in station.toml."""

    trusted: frozenset[str]
    revoked: frozenset[str] = frozenset()


def _anchors(state: State, roots: Roots) -> set[str]:
    """The keys that need no voucher. One that replaced a root counts while station.toml trusts that root."""
    named = roots.trusted - roots.revoked
    heirs = {key for key, root in state.heirs.items() if root in named}
    return (heirs | named) - roots.revoked - set(state.revoked_keys)


def trusted_keys(state: State, roots: Roots) -> set[str]:
    """An added key counts only while the key that vouches for it does."""
    revoked = roots.revoked | set(state.revoked_keys)
    trusted = _anchors(state, roots)
    for key, voucher in state.added_keys.items():
        if voucher in trusted and key not in revoked:
            trusted.add(key)
    return trusted


def accept_order(signed: bytes, station: str, state: State, roots: Roots) -> tuple[Order, str, State] | None:
    """The order, its signer, and the state that has counted it. None for the last one, heard again."""
    if not roots.trusted:
        raise UpdateError("Updates are off, because updates.trusted_keys is empty.")
    order, key = unseal(signed, trusted_keys(state, roots))
    if isinstance(order, Release):
        raise UpdateError("It is a model's signature, not an order.")
    if station not in order.stations:
        raise UpdateError("It is for other stations.")
    name = counter_name(type(order), key)
    last = state.counters.get(name, -1)
    if order.counter == last:
        return None
    if order.counter < last:
        raise UpdateError(f"It is a replay: its counter is {order.counter}, and {last} was already obeyed.")
    return order, key, state.but(counters={**state.counters, name: order.counter})


def with_key_change(state: State, change: KeyChange, signer: str, roots: Roots) -> State:
    if signer in change.revoke:
        raise UpdateError("A key cannot revoke itself. Sign this with the key that takes over.")
    anchors, chain = _anchors(state, roots), [signer]
    while chain[-1] not in anchors:
        chain.append(state.added_keys[chain[-1]])
    # Revoking a root from outside ends its heirs too, or a thief could outlive it by revoking it first.
    heirs = {key: root for key, root in state.heirs.items() if root not in change.revoke or key in chain}
    if not set(chain).isdisjoint(change.revoke):
        heirs[signer] = chain[-1] if chain[-1] in roots.trusted else heirs[chain[-1]]
    state = state.but(heirs=heirs, revoked_keys=tuple(dict.fromkeys([*state.revoked_keys, *change.revoke])))
    known = trusted_keys(state, roots)
    # In order of addition, so that each key comes after the one that vouches for it.
    added = {key: voucher for key, voucher in state.added_keys.items() if key in known}
    return state.but(added_keys=added | {key: signer for key in change.add if key not in known})


def check_release(offered: ReleaseId, state: State, trusted: Collection[str]) -> None:
    current = state.current
    if offered.name != current.model.name:
        raise UpdateError(
            f"It is the model {offered.name!r}, and this station runs {current.model.name!r}. "
            "If it replaces that one, sign it with --name."
        )
    if reason := state.failed.get(offered.sha256):
        raise UpdateError(f"This file failed here before, so sign a new release. {reason}")
    # What a revoked key signed sets no floor, or a thief could block updates for ever.
    floors = [model for key, model in state.newest.items() if key in trusted]
    for floor in [*floors, *([current.model] if current.key is None else [])]:
        if offered.release <= floor.release and offered != floor:
            raise UpdateError(f"It is not newer than {floor}. Sign it with a higher --release.")


def check_needs(needs: Needs, model_format: int, rimsight: str, onnxruntime: str) -> None:
    for what, needed, installed in (
        ("model format", str(needs.model_format), str(model_format)),
        ("Rimsight", needs.rimsight, rimsight),
        ("ONNX Runtime", needs.onnxruntime, onnxruntime),
    ):
        if _numbers(needed) > _numbers(installed):
            raise UpdateError(
                f"It needs {what} {needed}, and this station has {installed}. Upgrade it first."
            )


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version)), 0, 0, 0][:4]
