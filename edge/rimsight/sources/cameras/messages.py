"""What a station and its capture process say to each other. Both read the same monotonic clock."""

import math
import socket
import struct
import time
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from rimsight.vision.arrays import Pixels

REQUEST = struct.Struct("=Qdd")  # number, when it was asked for, deadline
UNASKED = 0  # the request number of what the trigger line brings
_HEADER = struct.Struct("=BQQdIIII")


class News(IntEnum):
    OPENED = 0
    ALIVE = 1
    FRAME = 2
    LAST_FRAME = 3  # of a video; it has no pixels if it is damaged
    FAILED = 4  # one grab
    SKIPPED = 5  # `count` frames never arrived
    LOST = 6


@dataclass(frozen=True)
class Message:
    news: News
    request: int = UNASKED
    pixels: Pixels | None = None
    text: str = ""
    count: int = 1
    arrived: float = field(default_factory=time.monotonic)


def send(link: socket.socket, message: Message) -> None:
    text = message.text.encode(errors="replace")
    shape = (0, 0, 0) if message.pixels is None else (*message.pixels.shape, 0)[:3]
    fields = (message.news, message.request, message.count, message.arrived, len(text), *shape)
    link.sendall(_HEADER.pack(*fields) + text)
    if message.pixels is not None:
        link.sendall(np.ascontiguousarray(message.pixels).data)


def receive(link: socket.socket) -> Message:
    news, request, count, arrived, length, *sides = _HEADER.unpack(read(link, _HEADER.size))
    text = read(link, length).tobytes().decode()
    shape = [side for side in sides if side]
    pixels = np.asarray(read(link, math.prod(shape))).reshape(shape) if shape else None
    return Message(News(news), request, pixels, text, count, arrived)


def read(link: socket.socket, size: int) -> memoryview:
    buffer = np.empty(size, np.uint8).data
    filled = 0
    while filled < size:
        # One call for a whole frame, since each return has to wait for the interpreter's lock.
        if not (count := link.recv_into(buffer[filled:], 0, socket.MSG_WAITALL)):
            raise EOFError
        filled += count
    return buffer
