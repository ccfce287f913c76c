"""Receives Results from a broker, drops repeats and reports gaps."""

import os
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from rimsight import limits
from rimsight.errors import BrokerError
from rimsight.inspection.result import Result
from rimsight.station import topics
from rimsight.station.config import MqttConfig
from rimsight.station.connection import connect

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Subscribed:
    """From here on, every Result reaches this subscriber. Comes first, and after each reconnection."""

    topic: str

    def __str__(self) -> str:
        return f"Watching {self.topic}"


@dataclass(frozen=True)
class Gap:
    station: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"Gap: {self.station} seq {self.first} to {self.last} did not arrive here."


@dataclass(frozen=True)
class Trouble:
    message: str

    def __str__(self) -> str:
        return self.message


class ResultFilter:
    """Turns payloads that arrive at least once into each Result once, in bounded memory."""

    def __init__(self) -> None:
        self._ids: OrderedDict[str, None] = OrderedDict()
        self._newest: dict[str, tuple[str | None, int]] = {}

    def read(self, topic: str, payload: bytes) -> Iterator[Result | Gap | Trouble]:
        try:
            result = Result.model_validate_json(payload)
        except ValidationError:
            yield Trouble(f"Ignored a message on {topic} that is not a Result.")
            return
        if result.id in self._ids:
            return
        self._ids[result.id] = None
        if len(self._ids) > limits.REMEMBERED_RESULT_IDS:
            self._ids.popitem(last=False)
        if result.station is not None and result.seq is not None:
            # What was sent before this subscriber first heard from a station is not a gap.
            epoch, newest = self._newest.get(result.station, (result.epoch, result.seq))
            if epoch != result.epoch:
                yield Trouble(f"{result.station} has a new or restored journal, so its seq starts again.")
                newest = 0
            if result.seq > newest + 1:
                yield Gap(result.station, newest + 1, result.seq - 1)
            self._newest[result.station] = (result.epoch, max(newest, result.seq))
        yield result


def subscribe(
    config: MqttConfig, station: str | None = None, until: Callable[[], bool] = lambda: False
) -> Iterator[Result | Subscribed | Gap | Trouble]:
    """Results from one station or from all, as they arrive, up to the moment that `until()` is true.

    Raises BrokerError if the first connection fails. One that is lost later is made again.
    """
    topic = topics.topic(config.prefix, station, topics.RESULT)
    results = ResultFilter()
    ever_subscribed = False
    while not until():
        subscribed = False
        try:
            with connect(config, f"watch{os.urandom(8).hex()}") as connection:
                if not connection.subscribe(topic):
                    raise BrokerError(f"The broker does not allow reading {topic}. Check its ACL.")
                subscribed = ever_subscribed = True
                yield Subscribed(topic)
                while not until():
                    connection.exchange(_POLL_SECONDS)
                    for message in connection.take_messages():
                        yield from results.read(message.topic, bytes(message.payload))
                connection.disconnect()
        except BrokerError as error:
            if not ever_subscribed:
                raise
            if subscribed:
                yield Trouble(f"{error} Trying again.")
            time.sleep(_RETRY_SECONDS)
