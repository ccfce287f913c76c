"""Finding and opening the files that lie around a picture."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from pydantic import ValidationError

from rimsight import limits
from rimsight.errors import DataError
from rimsight.inspection.picture_files import is_clutter


class Listings:
    """Lists each folder once. Names are in lower case, since data sets often come from Windows."""

    def __init__(self) -> None:
        self._entries: dict[Path, dict[str, Path]] = {}

    def __getitem__(self, folder: Path) -> dict[str, Path]:
        if folder not in self._entries:
            entries = sorted(folder.iterdir()) if folder.is_dir() else []
            self._entries[folder] = {e.name.lower(): e for e in entries if not is_clutter(e.name)}
        return self._entries[folder]


def read_bytes(file: Path) -> bytes:
    if file.stat().st_size > limits.ANNOTATION_BYTES:
        raise ValueError(f"it is larger than the limit of {limits.ANNOTATION_BYTES // limits.MIB} MiB")
    if not file.is_file():
        raise ValueError("it is not a regular file")
    return file.read_bytes()


def read_json_with(file: Path, *keys: str) -> dict[str, Any] | None:
    """None for JSON without these keys, such as a camera's notes."""
    content = read_bytes(file)
    try:
        parsed = json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    return parsed if isinstance(parsed, dict) and set(keys) <= parsed.keys() else None


def read_lines(file: Path) -> list[str]:
    try:
        return [line.strip() for line in read_bytes(file).decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Readers raise ValueError with the cause alone, and this adds the file."""
    try:
        yield
    except (ValueError, LookupError, ParseError, RecursionError, OSError) as error:
        raise DataError(f"{file} cannot be used: {_cause(error)}. Mend it, or move it away.") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
