"""Fetching the file that a pointer names: resuming, and within bounds of size and time."""

import hashlib
import http.client
import shutil
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

from rimsight import limits
from rimsight.errors import DownloadError, UpdateError
from rimsight.updates import disk
from rimsight.updates.settings import UpdatesConfig
from rimsight.updates.statements import Pointer

_STALL_SECONDS = 30.0
_CHUNK = 256 * 1024
_SPARE_DISK = 64 * limits.MIB  # results need room too


def require_room(folder: Path, length: int) -> None:
    if shutil.disk_usage(folder).free < length + _SPARE_DISK:
        raise DownloadError(f"There is no room for {length / 1e6:.0f} MB in {folder}.")


def download(pointer: Pointer, draft: Path, config: UpdatesConfig, cancelled: Callable[[], bool]) -> None:
    """Completes `draft`. Raises DownloadError if trying again may help, and UpdateError if it cannot."""
    have = draft.stat().st_size if draft.exists() else 0
    received = None
    if have < pointer.length:
        require_room(draft.parent, pointer.length - have)
        try:
            with _connected(pointer, config, cancelled) as connection:
                received = _fetch_rest(connection, pointer, draft, have)
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The address is a secret, so only its host is named.
            raise DownloadError(f"Fetching from {urlsplit(pointer.url).netloc} failed: {error}.") from None
    if not disk.has_hash(draft, pointer.model.sha256):
        draft.unlink()
        # What was resumed may have been spoilt here, by a power cut, and so may what was written whole.
        is_certain = not have and received != pointer.model.sha256
        raise (UpdateError if is_certain else DownloadError)(
            "The server's file is not the one that was signed."
        )


@contextmanager
def _connected(
    pointer: Pointer, config: UpdatesConfig, cancelled: Callable[[], bool]
) -> Iterator[http.client.HTTPConnection]:
    address, pin = urlsplit(pointer.url), pointer.certificate_sha256
    connection = http.client.HTTPConnection(address.netloc, timeout=_STALL_SECONDS)
    if address.scheme == "https":
        if pin:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        else:
            tls = ssl.create_default_context(cafile=config.ca_file)
        connection = http.client.HTTPSConnection(address.netloc, timeout=_STALL_SECONDS, context=tls)
    with closing(connection):
        connection.connect()
        stream = connection.sock
        if pin:
            shown = stream.getpeercert(binary_form=True) if isinstance(stream, ssl.SSLSocket) else None
            if hashlib.sha256(shown or b"").hexdigest() != pin:
                raise ValueError("its certificate is not the one that the pointer pins")
        with _cut_off(stream, config.download_seconds, cancelled):
            yield connection


@contextmanager
def _cut_off(stream: socket.socket, seconds: float, cancelled: Callable[[], bool]) -> Iterator[None]:
    """A server that drips its answer never sets off the socket's own timeout."""
    done, deadline = threading.Event(), time.monotonic() + seconds
    with socket.fromfd(stream.fileno(), stream.family, stream.type) as same:

        def watch() -> None:
            while not done.wait(0.1):
                if cancelled() or time.monotonic() > deadline:
                    with suppress(OSError):
                        same.shutdown(socket.SHUT_RDWR)

        watcher = threading.Thread(target=watch, name="download deadline", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _fetch_rest(connection: http.client.HTTPConnection, pointer: Pointer, draft: Path, have: int) -> str:
    """Returns the hash of what came."""
    received = hashlib.sha256()
    target = urlunsplit(("", "", *urlsplit(pointer.url)[2:4], "")) or "/"
    connection.request("GET", target, headers={"Range": f"bytes={have}-"} if have else {})
    with connection.getresponse() as response:
        if response.status == 200:
            have = 0
        elif response.status != 206 or not response.getheader("Content-Range", "").startswith(
            f"bytes {have}-"
        ):
            raise ValueError(f"it answers with status {response.status}")
        with draft.open("ab" if have else "wb") as file:
            while have < pointer.length:
                if not (chunk := response.read1(min(_CHUNK, pointer.length - have))):
                    raise ValueError(f"it ended after {have:,} of {pointer.length:,} bytes")
                received.update(chunk)
                have += file.write(chunk)
    return received.hexdigest()
