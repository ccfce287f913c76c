import datetime
import hashlib
import shutil
import ssl
import threading
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from rimsight.errors import DownloadError
from rimsight.updates import download
from tests.support.waiting import wait_until
from tests.updates.server import Server


def test_a_pointer_moves_the_station_on_and_lasts(rig, v2):
    assert rig.offer(v2).phase == "probation"
    assert rig.see("rust", 3).model.sha256 == hashlib.sha256(v2.read_bytes()).hexdigest()
    assert (rig.start().running, rig.settle().phase) == (2, "installed")


@pytest.mark.parametrize(("then", "resumes"), [(None, True), ("no ranges", False)])
def test_a_cut_download_is_finished_after_a_restart(rig, server, v2, then, resumes):
    server.spoil = "cut"
    with pytest.raises(DownloadError, match="ended after"):
        rig.offer(v2)
    assert rig.start().running == 1
    server.spoil = then
    rig.settle()
    assert (rig.running, server.starts) == (2, [0, resumes * (v2.stat().st_size // 2)])


def test_a_part_that_decayed_is_fetched_again(rig, server, v2):
    server.spoil = "cut"
    with pytest.raises(DownloadError):
        rig.offer(v2)
    next(rig.models.glob("*.part")).write_bytes(bytes(100))
    server.spoil = None
    with pytest.raises(DownloadError):
        rig.settle()
    assert rig.settle().phase == "probation"


def test_a_stalled_download_is_given_up(rig, server, v2, monkeypatch):
    monkeypatch.setattr(download, "_STALL_SECONDS", 0.1)
    server.spoil = "stalled"
    with pytest.raises(DownloadError, match="timed out"):
        rig.offer(v2)
    assert rig.running == 1


def test_a_dripping_download_ends_at_its_deadline(rig, server, v2):
    server.spoil = "dripping"
    with pytest.raises(DownloadError):
        rig.configure(download_seconds=0.1).start().offer(v2)
    assert rig.running == 1


def test_an_endless_download_is_refused_and_removed(rig, server, v2):
    server.spoil = "endless"
    assert (rig.offer(v2).phase, rig.running) == ("refused", 1)
    assert {path.suffix for path in rig.models.iterdir()} == {".json"}


def test_a_missing_file_is_reported_without_its_secret_address(rig, server, v2):
    server.spoil = "missing"
    with pytest.raises(DownloadError, match="404") as refusal:
        rig.offer(v2)
    assert "/" not in str(refusal.value)


def test_a_full_disk_keeps_its_room_for_results(rig, server, v2, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(DownloadError, match="no room"):
        rig.offer(v2)
    assert not server.starts


def test_a_stalled_download_holds_up_neither_a_lesson_nor_a_usb_stick(rig, server, engineer, v2):
    server.spoil = "stalled"
    fetching = threading.Thread(target=rig.offer, args=(v2,))
    fetching.start()
    wait_until(lambda: server.starts)
    rig.teach()
    with engineer.sign(rig.model, 3).open("rb") as stick:
        rig.updater.install(stick, 10**6)
    fetching.join()
    rig.settle()
    assert (rig.running, rig.name_for("ink"), server.starts) == (3, "ink", [0])


@pytest.fixture
def pin(engineer, tmp_path):
    """Puts the engineer's server behind a certificate that no authority has signed."""
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.datetime(2000, 1, 1)
    certificate = x509.CertificateBuilder(name, name, engineer.key.public_key(), 1, day, day).sign(
        engineer.key, None
    )
    (tmp_path / "tls.crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "tls.crt", engineer.folder / "key.key")
    with Server(tls) as engineer.server:
        yield hashlib.sha256(certificate.public_bytes(serialization.Encoding.DER)).hexdigest()


def test_a_pinned_certificate_needs_no_authority_and_no_clock(rig, v2, pin):
    rig.configure(ca_file=rig.toml).start()  # which would fail to load
    assert rig.offer(v2, certificate_sha256=pin).phase == "probation"


@pytest.mark.parametrize("wrong", [None, "0" * 64])
def test_any_other_certificate_is_not_even_told_the_address(rig, engineer, v2, pin, wrong):
    with pytest.raises(DownloadError, match="certificate"):
        rig.offer(v2, certificate_sha256=wrong)
    assert not engineer.server.starts
