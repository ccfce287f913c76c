"""An MQTT 3.1.1 broker inside this process."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event

from amqtt.broker import Broker

_LISTENER = "default"
_CONFIG = {
    "listeners": {_LISTENER: {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Serves on a free loopback port, and gives its URL."""
    # amqtt warns of every client that leaves.
    logging.getLogger("amqtt").setLevel(logging.ERROR)
    stop = Event()
    # Bound here and handed over, so that nothing else can take the port in between.
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        url = f"mqtt://127.0.0.1:{listener.getsockname()[1]}"
        serving = thread.submit(asyncio.run, _serve(listener, stop))
        try:
            yield url
        finally:
            stop.set()
            serving.result()


async def _serve(listener: socket.socket, stop: Event) -> None:
    broker = Broker(_CONFIG)
    await broker.start()
    server = await asyncio.start_server(
        partial(broker.stream_connected, listener_name=_LISTENER), sock=listener
    )
    await asyncio.to_thread(stop.wait)
    server.close()
    await broker.shutdown()
