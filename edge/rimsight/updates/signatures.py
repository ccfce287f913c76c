"""Signing a statement, and opening a signed one. No I/O, and no clock."""

import re
from collections.abc import Collection
from typing import Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import Field, TypeAdapter, ValidationError

from rimsight import limits
from rimsight.errors import UpdateError
from rimsight.updates.keys import PrivateKey, public_of, short
from rimsight.updates.statements import Statement

PREFIX = b"rimsight-signed-1 "
_SIGNED = re.compile(re.escape(PREFIX) + rb"([0-9a-f]{64}) ([0-9a-f]{128}) (.+)")
_STATEMENT: TypeAdapter[Statement] = TypeAdapter(Annotated[Statement, Field(discriminator="kind")])


def seal(statement: Statement, key: PrivateKey) -> bytes:
    """One line: the prefix, the public key, the signature and the statement's JSON."""
    text = statement.model_dump_json().encode()
    signed = b"%s%s %s %s" % (PREFIX, public_of(key).encode(), key.sign(PREFIX + text).hex().encode(), text)
    if len(signed) > limits.SIGNED_BYTES:
        raise UpdateError(f"The signed statement would exceed {limits.SIGNED_BYTES:,} bytes.")
    return signed


def unseal(signed: bytes, trusted: Collection[str] | None) -> tuple[Statement, str]:
    """The statement and its signer. Its JSON is parsed only after the signature holds.

    With `trusted` None any key will do, which proves only that the statement is intact.
    """
    parts = _SIGNED.fullmatch(signed) if len(signed) <= limits.SIGNED_BYTES else None
    if parts is None:
        raise UpdateError("It has no signature that this Rimsight can read.")
    key, signature, text = parts[1].decode(), bytes.fromhex(parts[2].decode()), parts[3]
    if trusted is not None and key not in trusted:
        raise UpdateError(f"It is signed by the key {short(key)}, which is unknown here or revoked.")
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, PREFIX + text)
    except InvalidSignature:
        raise UpdateError("It was altered after it was signed.") from None
    try:
        return _STATEMENT.validate_json(text, strict=True), key
    except ValidationError:
        raise UpdateError(
            "It is signed, but this Rimsight does not understand it. Upgrade Rimsight."
        ) from None
