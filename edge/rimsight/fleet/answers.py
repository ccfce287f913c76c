"""Which counter an order needs, and what a station's report says about it. Pure."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from rimsight.fleet.view import Station, opened
from rimsight.station import topics
from rimsight.updates.report import UpdateReport
from rimsight.updates.statements import KeyChange, Order, Pointer, Release, counter_name

HIGHEST_COUNTER = 2**53
Answer = Literal["none", "obeyed", "too_low", "refused", "replaced"]


@dataclass(frozen=True)
class Sent:
    order: Order
    key: str
    line: bytes
    payload: bytes  # what was left on the topic
    earlier: bytes  # what was there before
    attempt: int = 1


def leaf_of(kind: type[Order]) -> str:
    return topics.KEYS if kind is KeyChange else topics.DESIRED


def next_counter(station: Station, kind: type[Order], key: str) -> int:
    """Above what the station has obeyed, and above what it may yet read from the broker."""
    counters = [-1, _obeyed(station, kind, key)]
    for line in station.retained(leaf_of(kind)).split(b"\n"):
        order, signer = opened(line)
        if order and signer == key and not isinstance(order, Release):
            counters.append(order.counter)
    return max(counters) + 1


def refusal_of(station: Station, line: bytes) -> str | None:
    refused = station.report.refused_order if station.report else None
    return refused.reason if refused and refused.sha256 == hashlib.sha256(line).hexdigest() else None


def answer(station: Station, sent: Sent) -> Answer:
    """A retained report may be from long ago. Only the order's counter or hash makes it an answer."""
    order = sent.order
    if station.retained(leaf_of(type(order))) not in (sent.payload, sent.earlier, b""):
        return "replaced"
    obeyed = _obeyed(station, type(order), sent.key)
    if refusal_of(station, sent.line) is not None:
        return "too_low" if obeyed > order.counter else "refused"
    if station.report is None or obeyed != order.counter:
        return "none"
    # A station ignores an order whose counter equals the last one's, taking it for a repeat.
    return "obeyed" if _shows(station.report, order) else "too_low"


def _obeyed(station: Station, kind: type[Order], key: str) -> int:
    return station.report.counters.get(counter_name(kind, key), -1) if station.report else -1


def _shows(report: UpdateReport, order: Order) -> bool:
    if isinstance(order, KeyChange):
        trusted = set(report.trusted_keys)
        return trusted.issuperset(order.add) and trusted.isdisjoint(order.revoke)
    update = report.update if report.update and report.update.model == order.model else None
    if isinstance(order, Pointer):
        return update is not None
    return report.running != order.model and (update is None or update.phase == "rolled_back")
