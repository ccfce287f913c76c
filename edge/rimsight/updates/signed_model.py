"""A signed model is a model file whose zip comment is a signed Release. It opens like any other."""

import hashlib
import os
import struct
import tempfile
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from rimsight import limits
from rimsight.errors import UpdateError
from rimsight.model.archive import check_writable, open_model, write_model
from rimsight.updates import disk
from rimsight.updates.keys import PrivateKey
from rimsight.updates.signatures import PREFIX, seal, unseal
from rimsight.updates.statements import Needs, Release, ReleaseId

_COMMENT_LENGTH = struct.Struct("<H")  # the last field of a zip file, before the comment itself
_END_OF_ZIP, _END_RECORD_BYTES = b"PK\x05\x06", 22
_CHUNK = limits.MIB


@dataclass(frozen=True)
class SignedModel:
    id: ReleaseId
    length: int
    needs: Needs
    key: str


def sign_model(
    model: Path, out: Path, key: PrivateKey, release: int | None, name: str | None, onnxruntime: str
) -> SignedModel:
    """The release number becomes the model's version, so that each Result names it."""
    check_writable(out)
    with open_model(model) as file:
        manifest, members = file.manifest, {member: file.read(member) for member in file.manifest.members}
    given = {"version": manifest.version if release is None else release, "name": name or manifest.name}
    manifest = manifest.model_copy(update=given)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".rimsight-") as scratch:
        draft = Path(scratch, "model")
        write_model(draft, manifest, members)
        length = draft.stat().st_size - _COMMENT_LENGTH.size
        statement = Release(
            name=manifest.name,
            release=manifest.version,
            needs=Needs(model_format=manifest.format, rimsight=version("rimsight"), onnxruntime=onnxruntime),
            sha256=hashlib.sha256(draft.read_bytes()[:length]).hexdigest(),
            length=length,
        )
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = seal(statement, key)
        disk.put_in_place(draft, out)
    return verify_model(out, None)


def verify_model(path: Path, trusted: Collection[str] | None) -> SignedModel:
    """Every byte is checked against the signature, and none is parsed as zip, graph or array."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(size - limits.SIGNED_BYTES - _END_RECORD_BYTES, 0))
        _, found, end = file.read(limits.SIGNED_BYTES + _END_RECORD_BYTES).rpartition(_END_OF_ZIP)
        comment = end[_END_RECORD_BYTES - len(_END_OF_ZIP) :]
        if not found or not comment.startswith(PREFIX):
            raise UpdateError("The file is not signed, or is cut short. Sign it with `rimsight sign`.")
        release, key = unseal(comment, trusted)
        trailer = _COMMENT_LENGTH.pack(len(comment)) + comment
        if not isinstance(release, Release) or size != release.length + len(trailer):
            raise UpdateError("The file is not the one that was signed.")
        file.seek(0)
        digest = hashlib.sha256()
        for start in range(0, release.length, _CHUNK):
            digest.update(file.read(min(_CHUNK, release.length - start)))
        if digest.hexdigest() != release.sha256 or file.read(len(trailer)) != trailer:
            raise UpdateError("The file was altered after it was signed.")
    digest.update(trailer)
    identity = ReleaseId(name=release.name, release=release.release, sha256=digest.hexdigest())
    return SignedModel(identity, size, release.needs, key)
