import hashlib
import http.client
import socket
import ssl
import tempfile
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.fleet import file_server
from rimsight.fleet.file_server import serving
from tests.support.waiting import wait_until

CONTENT = bytes(range(256)) * 4000


@pytest.fixture
def file(tmp_path):
    (tmp_path / "m.rsm").write_bytes(CONTENT)
    return tmp_path / "m.rsm"


def get(served, path=None, **headers):
    address, tls = urlsplit(served.url), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with closing(http.client.HTTPSConnection(address.netloc, context=tls, timeout=30)) as connection:
        connection.request("GET", path or address.path, headers=headers)
        assert hashlib.sha256(connection.sock.getpeercert(True)).hexdigest() == served.certificate_sha256
        response = connection.getresponse()
        return response.status, response.read()


def test_only_the_secret_path_is_served_and_nothing_is_left(file, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with serving(file, "127.0.0.1") as served:
        assert list(tmp_path.iterdir()) == [file]
        assert get(served) == (200, CONTENT)
        assert get(served, Range="bytes=1000-") == (206, CONTENT[1000:])
        assert get(served, Range="bytes=5-9") == (206, CONTENT[5:10])
        assert get(served, Range=f"bytes={len(CONTENT)}-")[0] == 416
        for path in ("/", "/m.rsm", urlsplit(served.url).path[:-1]):
            assert get(served, path)[0] == 404
        with (
            pytest.raises(ConfigError, match="another --port"),
            serving(file, "127.0.0.1", None, urlsplit(served.url).port),
        ):
            pass
    assert capfd.readouterr() == ("", "")


def test_a_silent_client_loses_its_place(file, monkeypatch):
    monkeypatch.setattr(limits, "SERVED_CONNECTIONS", 1)
    monkeypatch.setattr(file_server, "_REQUEST_SECONDS", 0.3)

    def is_served():
        try:
            return get(served) == (200, CONTENT)
        except OSError:
            return False

    with serving(file, "127.0.0.1") as served:
        with socket.create_connection(("127.0.0.1", urlsplit(served.url).port), 30) as silent:
            assert silent.recv(1) == b""
        wait_until(is_served)
