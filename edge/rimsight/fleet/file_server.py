"""Serves one file over TLS, at an address that cannot be guessed."""

import errno
import os
import re
import secrets
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import IO, Any

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.fleet.certificate import throwaway_identity

_REQUEST_SECONDS, _STALL_SECONDS = 10.0, 30.0
_CHUNK = 256 * 1024
_RANGE = re.compile(r"bytes=([0-9]{1,18})-([0-9]{0,18})")


@dataclass(frozen=True)
class Served:
    url: str
    certificate_sha256: str


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = limits.SERVED_CONNECTIONS

    def __init__(self, file: IO[bytes], host: str, port: int) -> None:
        self.address_family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        self.secret_path = f"/{secrets.token_urlsafe(32)}"
        self.tls, self.pin = throwaway_identity()
        self.size = os.fstat(file.fileno()).st_size
        self._file, self._reading = file, threading.Lock()
        self._places = threading.BoundedSemaphore(limits.SERVED_CONNECTIONS)
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def read(self, start: int, length: int) -> bytes:
        with self._reading:
            self._file.seek(start)
            return self._file.read(length)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """A station that is turned away tries again."""
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            request.settimeout(_REQUEST_SECONDS)
            # The handshake is made here, in the connection's own thread, so that it cannot stall the others.
            with suppress(OSError, ValueError), self.tls.wrap_socket(request, server_side=True) as stream:
                _Handler(stream, client_address, self)
        finally:
            self._places.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _STALL_SECONDS

    def handle(self) -> None:
        # A request that is dripped never sets off the socket's own timeout.
        self._deadline = threading.Timer(_REQUEST_SECONDS, self._cut_off)
        self._deadline.daemon = True
        self._deadline.start()
        try:
            self.handle_one_request()
        finally:
            self._deadline.cancel()

    def do_GET(self) -> None:
        if not secrets.compare_digest(self.path.encode(), self.server.secret_path.encode()):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self._deadline.cancel()
        start, end = 0, (size := self.server.size)
        if wanted := _RANGE.fullmatch(self.headers.get("Range", "")):
            start, end = int(wanted[1]), min(int(wanted[2] or size) + 1, size)
        if start >= end:
            self.send_error(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
            return
        self.send_response_only(HTTPStatus.PARTIAL_CONTENT if wanted else HTTPStatus.OK)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
        self.send_header("Content-Length", str(end - start))
        self.end_headers()
        for offset in range(start, end, _CHUNK):
            self.wfile.write(self.server.read(offset, min(_CHUNK, end - offset)))

    def log_message(self, format: str, *args: Any) -> None:
        """The path is a secret."""

    def _cut_off(self) -> None:
        with suppress(OSError):
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)


@contextmanager
def serving(path: Path, local_address: str, host: str | None = None, port: int = 0) -> Iterator[Served]:
    """Stations are sent to `host`, or else to `local_address`. Only one of the two is listened on."""
    # Held open, so that signing again under the same name does not change what is served.
    with path.open("rb") as file, _bound(file, local_address, host, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="file server", daemon=True).start()
        shown = host or local_address
        place = f"{f'[{shown}]' if ':' in shown else shown}:{server.socket.getsockname()[1]}"
        try:
            yield Served(f"https://{place}{server.secret_path}", server.pin)
        finally:
            server.shutdown()


def _bound(file: IO[bytes], local_address: str, host: str | None, port: int) -> _Server:
    try:
        return _Server(file, host or local_address, port)
    except OSError as error:
        # Behind address translation, the host that stations see is not one of this machine's.
        if host and (error.errno == errno.EADDRNOTAVAIL or isinstance(error, socket.gaierror)):
            return _bound(file, local_address, None, port)
        raise ConfigError(
            f"Cannot serve on port {port} of {host or local_address}: {error.strerror}. Give another --port."
        ) from None
