"""Reading a user's file whole, up to a limit. A ValueError holds the cause, and the caller adds the file."""

import io
from pathlib import Path

from rimsight import limits


def read_bytes(path: Path, limit: int) -> bytes:
    # A pipe or a device states no size.
    if path.stat().st_size <= limit:
        with path.open("rb") as file:
            if len(content := file.read(limit + 1)) <= limit:
                return content
    raise ValueError(f"it is larger than {limit / limits.MIB:g} MiB")


def read_text(path: Path, limit: int) -> str:
    """Every kind of line end becomes a newline."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ValueError("it is not UTF-8 text")
    return text
