"""Dataclasses of arrays as members of a model file: a folder for each dataclass, a .npy for each field.

Field names are therefore part of the file format.
"""

import io
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from rimsight.errors import ModelError
from rimsight.model.archive import ModelFile

Record = TypeVar("Record")


def to_members(folder: str, record: Any) -> dict[str, bytes]:
    members: dict[str, bytes] = {}
    for field in fields(record):
        value, name = getattr(record, field.name), f"{folder}/{field.name}"
        if is_dataclass(value):
            members |= to_members(name, value)
        elif value is not None:
            buffer = io.BytesIO()
            np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
    return members


def read_record(file: ModelFile, folder: str, kind: type[Record]) -> Record:
    return kind(
        **{name: _read(file, f"{folder}/{name}", hint) for name, hint in get_type_hints(kind).items()}
    )


def read_optional_record(file: ModelFile, folder: str, kind: type[Record]) -> Record | None:
    record: Record | None = _read(file, folder, kind | None)
    return record


def _read(file: ModelFile, name: str, hint: Any) -> Any:
    if isinstance(hint, UnionType):
        (present,) = set(get_args(hint)) - {NoneType}
        stored = any(member.startswith((f"{name}/", f"{name}.")) for member in file.manifest.members)
        return _read(file, name, present) if stored else None
    if isinstance(hint, type) and is_dataclass(hint):
        return read_record(file, name, hint)
    try:
        array = np.load(io.BytesIO(file.read(f"{name}.npy")), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise ModelError(f"The model's {name}.npy is not a plain array. Train it again.") from error
    if get_origin(hint) is tuple:
        return tuple(array.tolist())
    return array.item() if hint in (float, int, str) else array
