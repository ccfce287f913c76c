"""Serves the page. Inspection does not depend on it, so its faults are alarms."""

import logging
import socket
import threading
from ipaddress import ip_address

import uvicorn

from rimsight import limits
from rimsight.station.daemon import Station
from rimsight.web.app import build_app

_log = logging.getLogger("rimsight")
_DEFAULT_PORTS = (*range(8080, 8100), 0)  # a PC may have several stations
_RETRY_SECONDS = 5.0


class PageServer:
    """`run` has a thread of its own."""

    def __init__(self, station: Station) -> None:
        self._station, self._config = station, station.config.web
        self._tls = self._config.tls()
        self._stopping = threading.Event()
        self._server: uvicorn.Server | None = None

    def stop(self) -> None:
        self._stopping.set()
        if self._server:
            self._server.should_exit = True

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._listen() as listener:
                    self._station.alarms.clear("page")
                    self._serve(listener)
            except Exception as error:
                if not isinstance(error, OSError):
                    _log.exception("The page failed")
                self._station.alarms.set("page", f"The page cannot be served: {error}. Check [web].")
                self._stopping.wait(_RETRY_SECONDS)

    def _listen(self) -> socket.socket:
        address = ip_address(self._config.bind)
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        *others, last = [self._config.port] if self._config.port else _DEFAULT_PORTS
        for port in others:
            try:
                return socket.create_server((str(address), port), family=family)
            except OSError:
                continue
        return socket.create_server((str(address), last), family=family)

    def _serve(self, listener: socket.socket) -> None:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        host = next(iter(self._config.hosts), f"[{address}]" if ":" in address else address)
        _log.info("The page is at http%s://%s:%d/", "s" * bool(self._tls), host, port)
        config = uvicorn.Config(
            build_app(self._station, port),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=limits.PAGE_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        # A download that the end cuts short is no fault.
        logging.getLogger("uvicorn.error").addFilter(lambda _: not self._stopping.is_set())
        config.load()
        config.ssl = self._tls
        self._server = uvicorn.Server(config)
        if not self._stopping.is_set():
            self._server.run([listener])
