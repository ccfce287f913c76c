"""Signs an order for each station, and keeps it on the broker until it is answered."""

from collections.abc import Iterable, Mapping

from rimsight import limits
from rimsight.fleet.answers import HIGHEST_COUNTER, Sent, answer, leaf_of, next_counter, refusal_of
from rimsight.fleet.link import Link
from rimsight.fleet.view import Station, opened
from rimsight.station import topics
from rimsight.updates.keys import PrivateKey, public_of
from rimsight.updates.signatures import seal
from rimsight.updates.statements import KeyChange, Order, Pointer, Rollback

# Stand-ins for the two fields that `send` fills in for each station.
ANY_STATION, ANY_COUNTER = ("",), 0
_ATTEMPTS = 3


class Orders:
    """All of one kind, and so on one topic of each station."""

    def __init__(self, link: Link, key: PrivateKey, kind: type[Order]) -> None:
        self._link, self._key, self._leaf = link, key, leaf_of(kind)
        self._connections = link.connections
        self.signer = public_of(key)
        self.sent: dict[str, Sent] = {}
        self.given_up: dict[str, str] = {}  # each with the reason

    def send(self, orders: Mapping[str, Order]) -> None:
        signed = {name: self._signed(name, order) for name, order in orders.items()}
        fresh = {name: sent for name, sent in signed.items() if sent}
        # Noted first, so that what was cut short is withdrawn too.
        self.sent |= fresh
        self._link.retain(self._leaf, {name: sent.payload for name, sent in fresh.items()})

    def follow_up(self) -> None:
        fleet = self._link.fleet
        if self._connections != self._link.connections:
            # A broker with no persistence forgets the orders when it restarts.
            self._connections = self._link.connections
            lost = {n: sent.payload for n, sent in self.sent.items() if not fleet[n].retained(self._leaf)}
            self._link.retain(self._leaf, lost)
        self.send(
            {
                name: sent.order
                for name, sent in self.sent.items()
                if name not in self.given_up and answer(fleet[name], sent) == "too_low"
            }
        )

    def withdraw(self, names: Iterable[str]) -> None:
        """Leaves alone what someone else has put in their place."""
        payloads = {}
        for name in names:
            sent = self.sent.get(name)
            if sent is None:
                payloads[name] = b""
            elif (reply := answer(self._link.fleet[name], sent)) == "none" and _displaced_another(sent):
                payloads[name] = sent.earlier
            elif reply != "replaced":
                payloads[name] = sent.payload.rpartition(b"\n")[0]
        self._link.retain(self._leaf, payloads)

    def _signed(self, name: str, order: Order) -> Sent | None:
        station, before = self._link.fleet[name], self.sent.get(name)
        attempt = before.attempt + 1 if before else 1
        counter = max(next_counter(station, type(order), self.signer), order.counter + bool(before))
        history = self._history(station, order) if isinstance(order, KeyChange) else []
        if attempt > _ATTEMPTS:
            self.given_up[name] = f"It was sent the order {_ATTEMPTS} times, and does not show its effect."
        elif counter >= HIGHEST_COUNTER:
            self.given_up[name] = "It reports that this key's counter is used up. Sign with another key."
        elif len(history) >= limits.KEY_ORDERS:
            self.given_up[name] = (
                f"It has {limits.KEY_ORDERS} key changes, which is the limit. Put the keys into its "
                f"station.toml, and clear its {topics.KEYS} topic."
            )
        else:
            order = order.model_copy(update={"stations": (station.name,), "counter": counter})
            if refusal_of(station, seal(order, self._key)) is not None:
                # The very same line was refused once, and that old refusal would pass for the answer.
                order = order.model_copy(update={"counter": counter + 1})
            line = seal(order, self._key)
            payload = b"\n".join([*history, line])
            return Sent(order, self.signer, line, payload, station.retained(self._leaf), attempt)
        return None

    def _history(self, station: Station, change: KeyChange) -> list[bytes]:
        """A change that is sent again takes the place of its earlier copy."""
        lines = [line for line in station.keys.split(b"\n") if opened(line)[0]]
        last, signer = opened(lines[-1]) if lines else (None, None)
        is_same = isinstance(last, KeyChange) and (last.add, last.revoke) == (change.add, change.revoke)
        return lines[:-1] if is_same and signer == self.signer else lines


def _displaced_another(sent: Sent) -> bool:
    """Such as a rollback that a station which is off has yet to read."""
    earlier, _ = opened(sent.earlier)
    return (
        isinstance(earlier, Pointer | Rollback)
        and isinstance(sent.order, Pointer)
        and earlier.model != sent.order.model
    )
