"""What the broker says of each station. No I/O, and nothing that a station sends can raise."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from rimsight import limits
from rimsight.errors import UpdateError
from rimsight.station import topics
from rimsight.station.health import Health, Status
from rimsight.updates.report import UpdateReport
from rimsight.updates.signatures import unseal
from rimsight.updates.statements import Statement

_REPORTS: dict[str, tuple[str, type[BaseModel]]] = {
    topics.STATUS: ("status", Status),
    topics.MODEL_STATE: ("report", UpdateReport),
    topics.HEALTH: ("health", Health),
}
_ORDERS = {topics.DESIRED: "desired", topics.KEYS: "keys"}


@lru_cache(maxsize=limits.FLEET_STATIONS)
def opened(line: bytes) -> tuple[Statement | None, str | None]:
    """The statement and its signer, whoever that is, or a pair of None."""
    try:
        return unseal(line, None)
    except UpdateError:
        return None, None


@dataclass(frozen=True)
class Station:
    name: str
    status: Status | None = None
    report: UpdateReport | None = None
    health: Health | None = None
    desired: bytes = b""
    keys: bytes = b""
    unreadable: frozenset[str] = frozenset()  # the topics whose last payload made no sense

    @property
    def is_online(self) -> bool:
        return self.status is not None and self.status.state == "online"

    @property
    def has_spoken(self) -> bool:
        return bool(self.status or self.report or self.health or self.unreadable)

    @property
    def model_name(self) -> str | None:
        if self.report:
            return self.report.running.name
        return self.status.model.name if self.status else None

    def retained(self, leaf: str) -> bytes:
        return self.keys if leaf == topics.KEYS else self.desired


class Fleet:
    def __init__(self, prefix: str) -> None:
        self._prefix = f"{prefix}/"
        self._stations: dict[str, Station] = {}
        self.is_over_limit = False

    def __getitem__(self, name: str) -> Station:
        known = self._stations.get(topics.topic_safe(name))
        if known is None:
            return Station(name)
        # Only a status has the name as it is spelt at the station, which is what an order must carry.
        return known if known.status else replace(known, name=name)

    def stations(self) -> list[Station]:
        return [station for _, station in sorted(self._stations.items())]

    def forget(self) -> None:
        self._stations.clear()

    def hear(self, topic: str, payload: bytes) -> None:
        level, _, leaf = topic.removeprefix(self._prefix).partition("/")
        if level != topics.topic_safe(level) or len(level) > limits.STATION_NAME_CHARACTERS:
            return
        if level not in self._stations and len(self._stations) >= limits.FLEET_STATIONS:
            self.is_over_limit = True
            return
        station = self._stations.get(level, Station(level))
        changes: dict[str, Any]
        if leaf in _ORDERS:
            changes = {_ORDERS[leaf]: payload}
        elif leaf in _REPORTS:
            field, schema = _REPORTS[leaf]
            value = _parsed(schema, payload, level)
            unreadable = station.unreadable - {leaf} | ({leaf} if payload and value is None else set())
            changes = {field: value, "unreadable": unreadable}
            if isinstance(value, Status):
                changes |= {"name": value.station} | ({"health": None} if value.state == "offline" else {})
        else:
            return
        self._stations[level] = replace(station, **changes)


def _parsed(schema: type[BaseModel], payload: bytes, level: str) -> BaseModel | None:
    if len(payload) > limits.STATION_REPORT_BYTES:
        return None
    try:
        value = schema.model_validate_json(payload)
    except ValueError:
        return None
    # Otherwise a station could have an order signed for another one.
    return None if isinstance(value, Status) and topics.topic_safe(value.station) != level else value
