"""Opening the files that lie around a picture."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from pydantic import ValidationError

from rimsight import bounded_files, limits
from rimsight.errors import DataError


def read_bytes(file: Path, limit: int | None = None) -> bytes:
    return bounded_files.read_bytes(_regular(file), limit or limits.ANNOTATION_BYTES)


def read_text(file: Path, limit: int) -> str:
    return bounded_files.read_text(_regular(file), limit)


def _regular(file: Path) -> Path:
    """Opening a pipe would wait for ever."""
    if file.exists() and not file.is_file():
        raise ValueError("it is not a regular file")
    return file


def read_json_with(file: Path, *keys: str) -> dict[str, Any] | None:
    """None for JSON without these keys, such as a camera's notes."""
    content = read_bytes(file)
    try:
        parsed = json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    return parsed if isinstance(parsed, dict) and set(keys) <= parsed.keys() else None


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Readers raise ValueError with the cause alone, and this adds the file."""
    try:
        yield
    except (ValueError, LookupError, ParseError, RecursionError, OSError) as error:
        raise DataError(f"{file} cannot be used: {_cause(error)}. Mend it, or move it away.") from error


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, ParseError):
        return f"it is not valid XML in UTF-8, or in the encoding that it declares ({error})"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
