"""Ed25519 keys, and the PEM files that hold them. Elsewhere, a public key is 64 hex digits."""

import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from rimsight import limits
from rimsight.errors import ConfigError

PrivateKey = Ed25519PrivateKey
_UNREADABLE = (ValueError, UnsupportedAlgorithm)
_PASSPHRASE_BYTES = 1023  # OpenSSL's limit


def public_of(key: PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def short(public: str) -> str:
    return public[:12]


def write_key_pair(private_path: Path, public_path: Path, passphrase: bytes | None) -> str:
    for path in (private_path, public_path):
        if path.exists():
            raise ConfigError(f"{path} exists, and a key is never overwritten. Choose another name.")
    key = PrivateKey.generate()
    protection = (
        serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    )
    private_path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(private_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(
            key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, protection)
        )
    public_path.write_bytes(
        key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
    )
    return public_of(key)


def read_passphrase(path: Path | None) -> bytes | None:
    if path is None:
        return None
    if not (passphrase := _small_file(path).rstrip(b"\r\n")):
        raise ConfigError(f"{path} is empty. Write the passphrase in it.")
    if len(passphrase) > _PASSPHRASE_BYTES:
        raise ConfigError(f"{path} is over {_PASSPHRASE_BYTES:,} bytes. Write only the passphrase in it.")
    return passphrase


def read_private_key(path: Path, passphrase_file: Path | None = None) -> PrivateKey:
    try:
        key = serialization.load_pem_private_key(_small_file(path), read_passphrase(passphrase_file))
    except TypeError:
        fix = "has no passphrase. Leave out" if passphrase_file else "has a passphrase. Give"
        raise ConfigError(f"{path} {fix} --passphrase-file.") from None
    except _UNREADABLE:
        key = None
    if not isinstance(key, PrivateKey):
        cause = ", or its passphrase is wrong" if passphrase_file else ""
        raise ConfigError(f"{path} is not a private key{cause}. Give the .key file from `rimsight keygen`.")
    return key


def read_public_key(path: Path) -> str:
    try:
        key = serialization.load_pem_public_key(_small_file(path))
    except _UNREADABLE:
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise ConfigError(f"{path} is not a public key. Give the .pub file from `rimsight keygen`.")
    return key.public_bytes_raw().hex()


def _small_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(limits.SIGNED_BYTES)
