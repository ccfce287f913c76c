"""Inspection does not depend on the page."""

import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rimsight.errors import ConfigError
from rimsight.station.web_settings import WebConfig
from tests.support.big_journal import write_journal
from tests.support.waiting import wait_until
from tests.updates.toy import png

_ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_a_taken_port_stops_nothing_and_nor_do_stuck_browsers_delay_the_end(own):
    write_journal(own.state, 100_000)
    with socket.create_server(("127.0.0.1", own.port)):
        own.start(web={"port": own.port}).wait_for_log("The page cannot be served")
        (own.incoming / "first.png").write_bytes(png("rust"))
        wait_until(lambda: own.last_seq() > 100_000)
    own.wait_for_log("page: cleared")
    assert own.client().get("/history").status == 200
    starts = [b"", b"GET /history.csv HTTP/1.1\r\nHost: localhost\r\n\r\n"]
    starts += [b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nname"]
    browsers = [socket.create_connection(("127.0.0.1", own.port)) for _ in starts]
    for browser, start in zip(browsers, starts, strict=True):
        browser.sendall(start)
    assert browsers[1].recv(12) == b"HTTP/1.1 200"
    assert own.stop() == 0
    assert "Traceback" not in own.log()
    for browser in browsers:
        browser.close()


@pytest.mark.slow
def test_a_hung_inspection_takes_the_pass_off_the_page(own, toy):
    own.model = toy(on_poison="hangs")
    own.serve(updates={"hang_seconds": 1}).inspect(png("good"))
    client = own.client()
    wait_until(lambda: "verdict pass" in client.get("/").text)
    (own.incoming / "poison.png").write_bytes(png("poison"))
    wait_until(lambda: client.get("/healthz").status == 503)
    assert "verdict pass" not in client.get("/").text
    assert 'rimsight_ready{station="line1"} 0' in client.get("/metrics").text


@pytest.mark.slow
def test_an_alarm_about_a_name_that_is_no_utf8_is_shown(own):
    folder, name = os.open(own.incoming, os.O_RDONLY), b"\xff" + b"x" * 250
    for _ in range(20):  # too deep to be read, even by root
        os.mkdir(name, dir_fd=folder)
        outer, folder = folder, os.open(name, os.O_RDONLY, dir_fd=folder)
        os.close(outer)
    os.close(folder)
    client = own.serve().wait_for_log("folder_unreadable").client()
    wait_until(lambda: "folder_unreadable" in client.get("/healthz").text)
    assert "Folder unreadable" in client.get("/").text


def test_a_certificate_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "page.crt").write_text("no certificate")
    with pytest.raises(ConfigError, match=r"web\.cert_file"):
        WebConfig(cert_file=tmp_path / "page.crt").tls()


def test_the_wheel_has_the_templates_and_static_files(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=_ROOT, check=True)
    web = _ROOT / "edge" / "rimsight" / "web"
    files = {
        str(f.relative_to(_ROOT / "edge")) for name in ("templates", "static") for f in (web / name).iterdir()
    }
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert files <= set(wheel.namelist())
