"""Sends rollbacks or key changes to all their stations at once, and reports the answers."""

import time
from collections.abc import Mapping
from contextlib import suppress

from rimsight.fleet.answers import answer, refusal_of
from rimsight.fleet.link import Link
from rimsight.fleet.orders import Orders
from rimsight.fleet.wording import grouped
from rimsight.progress import say
from rimsight.updates.keys import PrivateKey, short
from rimsight.updates.statements import KeyChange, Order


def deliver(link: Link, key: PrivateKey, wanted: Mapping[str, Order], seconds: float) -> bool:
    """Whether every station obeyed. Those that are offline are not waited for."""
    orders = Orders(link, key, type(next(iter(wanted.values()))))
    orders.send(wanted)

    def is_awaited(name: str) -> bool:
        station = link.fleet[name]
        can_answer = station.is_online and station.report is not None and name not in orders.given_up
        return can_answer and answer(station, orders.sent[name]) in ("none", "too_low")

    deadline = time.monotonic() + seconds
    with suppress(KeyboardInterrupt):
        while time.monotonic() < deadline:
            if link.listen():
                orders.follow_up()
                if not any(map(is_awaited, wanted)):
                    break
    answers = {name: answer(link.fleet[name], sent) for name, sent in orders.sent.items()}
    outcomes = {name: orders.given_up.get(name) or _outcome(link, orders, name) for name in wanted}
    # A refused order would otherwise be tried again at each connection, perhaps months from now.
    orders.withdraw(name for name, reply in answers.items() if reply == "refused")
    obeyed = sum(reply == "obeyed" for reply in answers.values())
    say(f"{obeyed:,} of {len(wanted):,} stations obeyed.")
    for line in grouped(dict(sorted(outcomes.items(), key=lambda each: answers.get(each[0]) == "obeyed"))):
        say(line)
    return obeyed == len(wanted)


def _outcome(link: Link, orders: Orders, name: str) -> str:
    station, sent = link.fleet[name], orders.sent[name]
    reply, report = answer(station, sent), station.report
    if reply == "obeyed" and report:
        if isinstance(sent.order, KeyChange):
            return f"trusts {', '.join(map(short, report.trusted_keys))}."
        return f"runs {report.running}."
    if reply == "refused":
        return f"refused. {refusal_of(station, sent.line)}"
    if reply == "replaced":
        return "someone else has sent it another order."
    if not station.is_online:
        return f"{'offline' if station.has_spoken else 'never heard from'}. The order waits on the broker."
    return f"{'no answer' if report else 'its updates are off'}. The order waits on the broker."
