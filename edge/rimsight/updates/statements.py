"""What a key can sign. docs/updates.md describes the format."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from rimsight import limits

Hex32 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]  # a SHA-256, or a public key
Number = Annotated[int, Field(ge=0, le=2**53)]
Length = Annotated[int, Field(ge=1, le=limits.MODEL_BYTES)]
Version = Annotated[str, Field(pattern=r"^[0-9]{1,6}(\.[0-9]{1,6}){0,3}$")]


def check_url(url: str) -> str:
    parts = urlsplit(url)
    plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    if not (plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
        raise ValueError("write it as https://HOST/PATH or http://HOST/PATH, in ASCII, with no password")
    return url


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ReleaseId(Record):
    name: str
    release: int
    sha256: Hex32  # of the whole file, with its signature

    def __str__(self) -> str:
        return f"{self.name} v{self.release}"


class Needs(Record):
    model_format: Number
    rimsight: Version
    onnxruntime: Version


class Release(Record):
    """At the end of a signed model. It covers all before it, and so the manifest with each member's hash."""

    kind: Literal["release"] = "release"
    name: str
    release: Number
    needs: Needs
    sha256: Hex32
    length: Length


class _Order(Record):
    stations: tuple[str, ...] = Field(min_length=1)
    counter: Number


class Pointer(_Order):
    kind: Literal["pointer"] = "pointer"
    model: ReleaseId
    length: Length
    url: Annotated[str, AfterValidator(check_url)]
    certificate_sha256: Hex32 | None = None  # pins the server, in place of a certificate authority
    accept_changes: bool = False  # lifts the limit on disagreement in shadow mode


class Rollback(_Order):
    kind: Literal["rollback"] = "rollback"
    model: ReleaseId  # the one to leave, or not to take


class KeyChange(_Order):
    kind: Literal["keys"] = "keys"
    add: tuple[Hex32, ...] = ()
    revoke: tuple[Hex32, ...] = ()


Order = Pointer | Rollback | KeyChange
Statement = Release | Order


def counter_name(order: type[Order], key: str) -> str:
    """Each key counts for itself, so a stolen one cannot use up another's numbers. So does each topic."""
    return f"{'keys' if order is KeyChange else 'model'}:{key}"
