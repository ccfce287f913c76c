"""Carries out a rollout: listens, asks the planner, offers, and says what it waits for."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass

from rimsight.errors import BrokerError
from rimsight.fleet.link import Link
from rimsight.fleet.orders import Orders
from rimsight.fleet.planning import Decision, Policy, decide
from rimsight.fleet.standing import Standing, standing
from rimsight.fleet.view import opened
from rimsight.fleet.wording import clipped, grouped, some
from rimsight.progress import say
from rimsight.updates.keys import PrivateKey
from rimsight.updates.statements import Pointer

_NEWS_SECONDS, _REMINDER_SECONDS = 2.0, 60.0
_SETTLE_SECONDS = 1.5
_TITLES = {"canaries": "Canaries", "wave": "Next wave", "absent": "Left for when they come online"}


@dataclass(frozen=True)
class Patience:
    seconds: float
    probation_seconds: float | None


class Rollout:
    def __init__(
        self, link: Link, key: PrivateKey, pointer: Pointer, names: Sequence[str], policy: Policy
    ) -> None:
        self._link, self._pointer, self._names, self._policy = link, pointer, names, policy
        self._orders = Orders(link, key, Pointer)
        self._canaries: set[str] = set()
        self._on_probation_since: dict[str, float] = {}
        self._news: list[str] = []
        self._news_time = time.monotonic()
        self._waves_passed = False
        self.standings: dict[str, Standing] = {}

    def run(self, patience: Patience, address_lasts: bool) -> bool:
        """Whether every station has the model. `address_lasts` if it can be fetched after this returns."""
        halt, is_orderly = None, False
        try:
            halt = self._drive(patience)
            is_orderly = halt is None
        except KeyboardInterrupt:
            say("Interrupted.")
            is_orderly = True
        finally:
            if halt:
                say(f"Halted. {clipped(halt)}")
            pointers_stay = is_orderly and address_lasts and self._waves_passed
            if not pointers_stay:
                self._withdraw(also_earlier=halt is not None)
        return self._conclude(halt is not None, pointers_stay)

    def _drive(self, patience: Patience) -> str | None:
        """Returns the reason for a halt."""
        deadline, unsettled = time.monotonic() + patience.seconds, time.monotonic()
        is_current = True
        while (now := time.monotonic()) < deadline:
            if is_current:
                self._orders.follow_up()
                decision = self._decide(now, patience.probation_seconds)
                if decision.step == "halt":
                    return decision.reason
                if decision.step == "end":
                    self._waves_passed = True
                    # A station that has just connected reports in several messages.
                    if not self._behind() or now > unsettled + _SETTLE_SECONDS:
                        return None
                else:
                    unsettled = now
                    self._act(decision, now, patience)
            is_current = self._link.listen()
        say(f"Stopped after --timeout {patience.seconds:g} seconds.")
        return None

    def _decide(self, now: float, probation_seconds: float | None) -> Decision:
        model, orders = self._pointer.model, self._orders
        stations = {name: self._link.fleet[name] for name in self._names}
        standings = {}
        for name, station in stations.items():
            stands = standing(station, model, orders.signer, orders.sent.get(name))
            if stands.stage != "probation":
                self._on_probation_since.pop(name, None)
            elif probation_seconds is not None and (
                now - self._on_probation_since.setdefault(name, now) >= probation_seconds
            ):
                stands = Standing("installed", "Still on probation.")
            if name in orders.given_up and stands.stage not in ("installed", "failed"):
                stands = Standing("unable", orders.given_up[name])
            standings[name] = stands
        self.standings = standings
        return decide(model, self._policy, stations, standings, orders.sent, self._canaries)

    def _act(self, decision: Decision, now: float, patience: Patience) -> None:
        if decision.step == "wait":
            self._tell(decision, now, patience)
            return
        done = len(self._names) - len(self._behind())
        say(f"{_TITLES[decision.step]}: {some(decision.names)} ({done:,} of {len(self._names):,} done)")
        self._orders.send(dict.fromkeys(decision.names, self._pointer))
        if decision.step == "canaries":
            self._canaries.update(name for name in decision.names if name in self._orders.sent)
        self._waves_passed |= decision.step == "absent"

    def _tell(self, decision: Decision, now: float, patience: Patience) -> None:
        if now < self._news_time + _NEWS_SECONDS:
            return
        waited = {name: self.standings[name] for name in decision.names}
        news = [f"Waiting {decision.reason or 'for'}:", *grouped(_described(waited))]
        if news != self._news or now > self._news_time + _REMINDER_SECONDS:
            is_idle = news == self._news and any(each.stage == "probation" for each in waited.values())
            self._news, self._news_time = news, now
            for line in news:
                say(line)
            if is_idle and patience.probation_seconds is None:
                say("An idle line never finishes probation. To go on all the same, use --probation-seconds.")

    def _behind(self) -> dict[str, Standing]:
        standings = {name: self.standings.get(name, Standing("queued")) for name in self._names}
        return {name: each for name, each in standings.items() if each.stage != "installed"}

    def _withdraw(self, also_earlier: bool) -> None:
        names = set(self._orders.sent)
        for station in self._link.fleet.stations() if also_earlier else ():
            order, _ = opened(station.desired)
            if isinstance(order, Pointer) and order.model == self._pointer.model:
                names.add(station.name)
        try:
            self._orders.withdraw(names)
        except BrokerError:
            say(f"Pointers may remain. For a bad model, roll back --release {self._pointer.model.release}.")
            raise

    def _conclude(self, is_halted: bool, pointers_stay: bool) -> bool:
        model, behind = self._pointer.model, self._behind()
        say(f"{model} is installed on {len(self._names) - len(behind):,} of {len(self._names):,} stations.")
        for line in grouped(_described({n: s for n, s in self.standings.items() if n in behind or s.detail})):
            say(line)
        if is_halted:
            say("Its pointers are withdrawn. Stations that run it, or have begun to fetch it, keep it until:")
            say(
                f"  rimsight rollback --release {model.release} --name {shlex.quote(model.name)} --key KEY "
                f"--broker {self._link.config.url}   # and the same login and TLS options"
            )
            say("If the fault is one station's, run the rollout again with --skip NAME.")
        elif behind and pointers_stay:
            say("Its pointers stay on the broker, for stations that come online later.")
        elif behind:
            say("Its pointers are withdrawn. Run the same command again to resume.")
        return not behind and not is_halted


def _described(standings: dict[str, Standing]) -> dict[str, str]:
    return {name: f"{each.stage}. {each.detail}".rstrip() for name, each in standings.items()}
