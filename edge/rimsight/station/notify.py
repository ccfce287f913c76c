"""Tells systemd how the station is. Under anything else, it does nothing."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as link,
        ):
            message = "\n".join(" ".join(line.splitlines()) for line in lines).encode(errors="replace")
            link.sendto(message, "\0" + address[1:] if address.startswith("@") else address)
