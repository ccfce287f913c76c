import subprocess
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rimsight.errors import BrokerError, ConfigError
from rimsight.station.config import MqttConfig
from rimsight.station.subscriber import subscribe
from tests.support.broker import find_program, free_port
from tests.support.processes import Command
from tests.support.waiting import wait_until

PASSWORD = "pässword 42"


def write_self_signed(folder, name):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture
def secure(broker):
    """The settings for a listener that wants both a client certificate and a password."""
    folder, port = broker.folder, free_port()
    for name in ("broker", "client"):
        write_self_signed(folder, name)
    (folder / "password").write_bytes(f"{PASSWORD}\r\n".encode())
    subprocess.run(
        [find_program("mosquitto_passwd"), "-c", "-b", folder / "users", "me", PASSWORD], check=True
    )
    broker.restart(
        f"password_file {folder}/users\nlistener {port} 127.0.0.1\nrequire_certificate true\n"
        f"cafile {folder}/client.crt\ncertfile {folder}/broker.crt\nkeyfile {folder}/broker.key"
    )
    return {
        "url": f"mqtts://127.0.0.1:{port}",
        "username": "me",
        "password_file": folder / "password",
        "ca_file": folder / "broker.crt",
        "cert_file": folder / "client.crt",
        "key_file": folder / "client.key",
    }


def test_results_reach_watch_over_mutual_tls(backend, secure, tmp_path):
    options = [f"--{key.replace('_', '-').replace('url', 'broker')}={value}" for key, value in secure.items()]
    with Command(tmp_path / "watch", "watch", "--json", *options) as watch:
        watch.launch().wait_for_log("Watching")
        results = backend.open(mqtt=secure).publish().add(100)
        wait_until(lambda: watch.output().count("\n") == 100)
        assert watch.output().splitlines() == [result.to_json() for result in results]


def test_a_wrong_password_is_an_alarm_that_does_not_show_it(backend, secure, caplog):
    secure["password_file"].write_text("hunter2")
    backend.open(mqtt=secure).publish().add(1)
    alarm = wait_until(lambda: backend.alarms.active().get("broker"))
    assert "Not authorized" in alarm
    assert "hunter2" not in alarm + caplog.text
    secure["password_file"].write_text(PASSWORD)
    wait_until(lambda: backend.journal.acknowledged == 1)


def test_a_broker_that_is_not_trusted_is_refused(secure):
    with pytest.raises(BrokerError, match=r"Cannot trust .* --ca-file"):
        next(subscribe(MqttConfig(**{**secure, "ca_file": secure["cert_file"]})))


def test_a_missing_client_certificate_is_explained(secure):
    with pytest.raises(BrokerError, match="certificate"):
        next(subscribe(MqttConfig(**{**secure, "cert_file": None, "key_file": None})))


def test_a_key_that_does_not_match_is_named(secure, broker):
    with pytest.raises(ConfigError, match=r"broker\.key"):
        next(subscribe(MqttConfig(**{**secure, "key_file": broker.folder / "broker.key"})))
