"""Sends the journal's results over one connection, in order, and notes what the broker acknowledges."""

import logging
from collections import deque
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import BrokerError
from rimsight.inspection.result import Result
from rimsight.station import topics
from rimsight.station.connection import Connection
from rimsight.station.journal import Journal

_log = logging.getLogger("rimsight")
_HIGHEST_SEQ = 2**63 - 2
_ROWS_PER_READ = 32


class Replay(BaseModel):
    """The payload of cmd/replay."""

    model_config = ConfigDict(extra="forbid", strict=True)

    first: int = Field(alias="from", ge=0, le=_HIGHEST_SEQ)
    last: int = Field(alias="to", default=_HIGHEST_SEQ, ge=0, le=_HIGHEST_SEQ)
    epoch: str | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.first > self.last:
            raise ValueError("from is after to")
        return self


@dataclass
class _Message:
    leaf: str
    payload: str
    # Set on the last message of a result: acknowledged up to here, the result counts as delivered.
    completes: int | None = None
    answered: bool = False


class Outbox:
    def __init__(
        self, connection: Connection, root: str, journal: Journal, replays: deque[Replay], alarms: Alarms
    ) -> None:
        """`root` is the station's topic, ending in a slash. `replays` outlives the connection."""
        self._connection = connection
        self._root = root
        self._journal = journal
        self._replays = replays
        self._alarms = alarms
        self._queued_seq = journal.acknowledged
        self._unsent: deque[_Message] = deque()
        self._in_flight: dict[int, _Message] = {}

    @property
    def is_empty(self) -> bool:
        return not self._in_flight and not self._unsent and self._queued_seq >= self._journal.last_seq

    def send_retained(self, leaf: str, payload: str) -> None:
        """Ahead of the results, and in place of an older one that has not left."""
        self._unsent = deque([_Message(leaf, payload), *(each for each in self._unsent if each.leaf != leaf)])

    def request_replay(self, payload: bytes) -> None:
        try:
            replay = Replay.model_validate_json(topics.command_json(payload[: limits.COMMAND_BYTES]))
        except ValidationError:
            _log.warning('Ignored a replay command. Write it as {"from": 1, "to": 100}.')
            return
        if replay.epoch not in (None, self._journal.epoch):
            _log.warning("Ignored a replay command for another epoch than %s.", self._journal.epoch)
        elif len(self._replays) >= limits.QUEUED_REPLAYS:
            _log.warning("Ignored a replay command, because %d are waiting.", len(self._replays))
        else:
            # Later results are on their way in any case.
            replay.last = min(replay.last, self._queued_seq)
            self._replays.append(replay)

    def send(self) -> None:
        while len(self._in_flight) < self._connection.window and (self._unsent or self._queue_more()):
            if self._unsent:
                message = self._unsent.popleft()
                retain = message.leaf in (topics.STATUS, topics.MODEL_STATE)
                mid = self._connection.publish(self._root + message.leaf, message.payload, retain=retain)
                self._in_flight[mid] = message

    def read_acks(self) -> None:
        for mid, code in self._connection.take_acks():
            if not (message := self._in_flight.get(mid)):
                continue
            if code.is_failure:
                refusal = f"The broker refuses {self._root}{message.leaf}: {code}. Check its ACL."
                if message.leaf == topics.RESULT:
                    raise BrokerError(refusal)
                # An ACL that leaves out a side topic must not hold up every result.
                self._alarms.set("topic_refused", refusal)
            elif message.leaf == topics.RESULT:
                self._alarms.clear("broker")
            message.answered = True
            while self._in_flight and self._in_flight[oldest := next(iter(self._in_flight))].answered:
                if completed := self._in_flight.pop(oldest).completes:
                    self._journal.acknowledged = completed

    def _queue_more(self) -> bool:
        """New results go before replays. Returns whether there was anything to do."""
        if self._queued_seq < (last_seq := self._journal.last_seq):
            rows = self._journal.results(self._queued_seq + 1, last_seq, _ROWS_PER_READ)
            for seq, stored in rows:
                if messages := self._messages(seq, stored):
                    messages[-1].completes = seq
                    self._unsent += messages
            self._queued_seq = rows[-1][0] if rows else last_seq
            return True
        if not self._replays:
            return False
        replay = self._replays[0]
        rows = self._journal.results(replay.first, replay.last, _ROWS_PER_READ)
        for seq, stored in rows:
            self._unsent += self._messages(seq, stored)
            replay.first = seq + 1
        if not rows:
            self._replays.popleft()
        return True

    def _messages(self, seq: int, stored: bytes) -> list[_Message]:
        try:
            result = Result.model_validate_json(stored)
        except ValidationError:
            self._alarms.set("result_damaged", f"Result {seq} is damaged in the journal. Check the disk.")
            return []
        leaves = [topics.RESULT, *dict.fromkeys(topics.defect(defect.label) for defect in result.defects)]
        longest_topic, payload = (
            self._root + max(leaves, key=lambda leaf: len(leaf.encode())),
            stored.decode(),
        )
        # A broker hangs up on a packet over its limit, and would do so again at every retry.
        if not self._connection.fits(longest_topic, payload):
            too_large = f"Result {seq} is over the packet limit of {self._connection.packet_bytes} bytes."
            payload = result.model_copy(
                update={"defects": result.defects[:1], "tags": (), "caption": None}
            ).to_json()
            if not self._connection.fits(longest_topic, payload):
                raise BrokerError(f"{too_large} Raise the broker's limit.")
            self._alarms.set("result_shortened", f"{too_large} It was sent with its strongest defect only.")
        return [_Message(leaf, payload) for leaf in leaves]
