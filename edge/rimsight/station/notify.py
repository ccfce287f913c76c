"""Tells systemd how the station is. Under anything else, it does nothing."""

import os
import socket
from contextlib import suppress

_RELOAD_SECONDS = 300


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as link,
        ):
            message = "\n".join(" ".join(line.splitlines()) for line in lines).encode(errors="replace")
            link.sendto(message, "\0" + address[1:] if address.startswith("@") else address)


def notify_ready() -> None:
    usual = os.environ.get("WATCHDOG_USEC")
    notify("READY=1", *[f"WATCHDOG_USEC={usual}"] * bool(usual))


def notify_ending(is_reload: bool) -> None:
    """The watchdog runs on through a reload, in which the last parts are finished and the models load."""
    notify(f"WATCHDOG_USEC={_RELOAD_SECONDS * 10**6}" if is_reload else "STOPPING=1")
