"""Lets one thread end another's wait on sockets."""

import select
import socket
from contextlib import suppress


class Wakeup:
    """Like threading.Event, but `select` can wait for it, and a signal handler can set it."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)

    def fileno(self) -> int:
        return self._reader.fileno()

    def set(self) -> None:
        with suppress(BlockingIOError):
            self._writer.send(b"!")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._reader.recv(65536)

    def wait(self, timeout: float, *descriptors: int) -> None:
        """Returns when set, when one of the descriptors is readable, or after the timeout."""
        if self.fileno() in select.select([self.fileno(), *descriptors], [], [], max(timeout, 0))[0]:
            self.clear()

    def __del__(self) -> None:
        self._reader.close()
        self._writer.close()
