"""The model file on disk: an uncompressed zip whose manifest holds the hash of every other member."""

import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from rimsight import limits
from rimsight.errors import ModelError
from rimsight.model.manifest import FORMAT_VERSION, Manifest, MemberDigest

MANIFEST = "manifest.json"
_DAMAGE = (zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError, OSError, RuntimeError)


class ModelFile:
    """An open model file whose members have all been checked against its manifest."""

    def __init__(self, handle: IO[bytes], expected_sha256: str | None = None) -> None:
        if os.fstat(handle.fileno()).st_size > limits.MODEL_BYTES:
            raise ValueError(f"it is over the limit of {limits.MODEL_BYTES // limits.MIB} MiB")
        self.sha256 = _sha256(handle)
        if expected_sha256 not in (None, self.sha256):
            raise ValueError("it does not match its hash")
        self._archive = zipfile.ZipFile(handle)
        entries = self._archive.infolist()
        if len(entries) > limits.MODEL_MEMBERS:
            raise ValueError(f"it has more than {limits.MODEL_MEMBERS:,} members")
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            raise ValueError("it is some other kind of zip file")
        self.manifest = self._read_manifest()
        if sorted(self._archive.namelist()) != sorted([MANIFEST, *self.manifest.members]):
            raise ValueError("its members are not the ones that its manifest lists")
        for name, digest in self.manifest.members.items():
            with self._archive.open(name) as member:
                if _sha256(member) != digest.sha256:
                    raise ValueError(f"{name} does not match its hash")

    def _read_manifest(self) -> Manifest:
        if self._archive.getinfo(MANIFEST).file_size > limits.MANIFEST_BYTES:
            raise ValueError(f"its manifest is over the limit of {limits.MANIFEST_BYTES // limits.MIB} MiB")
        fields = json.loads(self._archive.read(MANIFEST))
        if fields["format"] > FORMAT_VERSION:
            raise ModelError(
                f"The model has format {fields['format']}, and this Rimsight reads up to {FORMAT_VERSION}. "
                "Upgrade Rimsight."
            )
        return Manifest.model_validate(fields)

    def read(self, name: str) -> bytes:
        if name not in self.manifest.members:
            raise ModelError(f"The model has no {name}. Train it again.")
        return self._archive.read(name)


@contextmanager
def open_model(path: str | os.PathLike[str], sha256: str | None = None) -> Iterator[ModelFile]:
    """Members are read on demand, so that a device holds only the precision that it runs."""
    try:
        handle = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ModelError(f"The model {path} cannot be read: {error.strerror}.") from error
    with handle:
        try:
            model = ModelFile(handle, sha256)
        except _DAMAGE as error:
            cause = "its manifest is not valid" if isinstance(error, ValidationError) else error
            raise ModelError(
                f"{path} is damaged, or is not a Rimsight model ({cause}). Copy it again, or train a new one."
            ) from error
        yield model


def _sha256(stream: Any) -> str:
    return hashlib.file_digest(stream, "sha256").hexdigest()


def check_writable(path: Path) -> None:
    """Before the work, not after it."""
    if path.is_dir():
        raise ModelError(f"{path} is a folder. Give the name of a model file, such as {path / 'model.rsm'}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ModelError(f"{path} cannot be written: {error.strerror}.") from error


def write_model(path: Path, manifest: Manifest, members: Mapping[str, bytes]) -> None:
    """Equal content gives equal bytes, and the file appears whole or not at all."""
    digests = {
        name: MemberDigest(sha256=hashlib.sha256(data).hexdigest(), length=len(data))
        for name, data in sorted(members.items())
    }
    listed = manifest.model_copy(update={"members": digests}).model_dump_json(indent=1).encode()
    if sum(map(len, members.values())) > limits.MODEL_BYTES - limits.MIB:
        raise ModelError(
            f"The model would exceed {limits.MODEL_BYTES // limits.MIB} MiB. Use fewer pictures."
        )
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rimsight-") as scratch:
        draft = Path(scratch, "model")
        with draft.open("wb") as handle:
            with zipfile.ZipFile(handle, "w") as archive:
                for name, data in [(MANIFEST, listed), *sorted(members.items())]:
                    archive.writestr(zipfile.ZipInfo(name), data)
            handle.flush()
            os.fsync(handle.fileno())
        draft.replace(path)
