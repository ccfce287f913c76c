"""A throw-away TLS identity, which a signed pointer vouches for in place of an authority."""

import secrets
import ssl
import tempfile
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def throwaway_identity() -> tuple[ssl.SSLContext, str]:
    """A server's context, and the SHA-256 of its certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=rimsight rollout")
    always = datetime(1970, 1, 1), datetime(9999, 12, 31)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), *always
    ).sign(key, hashes.SHA256())
    # ssl loads keys only from files, so this one is encrypted with a password that stays in memory.
    password, pem = secrets.token_hex().encode(), serialization.Encoding.PEM
    locked = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "identity.pem")
        path.write_bytes(certificate.public_bytes(pem) + locked)
        context.load_cert_chain(path, password=password)
    return context, certificate.fingerprint(hashes.SHA256()).hex()
