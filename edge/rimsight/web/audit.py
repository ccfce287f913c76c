"""state_dir/audit.jsonl: who changed what. It is only ever added to."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from rimsight.inspection.result import printable, utc_now

_TAIL_BYTES = 64 * 1024
_DETAIL_CHARACTERS = 2000  # one long entry must not push the others out of the tail


class Entry(BaseModel):
    format: int = 1
    time: str = Field(default_factory=utc_now)
    user: str
    client: str
    action: str
    detail: str


class AuditLog:
    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "audit.jsonl"

    def write(self, user: str, client: str, action: str, detail: str = "") -> None:
        detail = printable(detail)[:_DETAIL_CHARACTERS]
        line = Entry(user=user, client=client, action=action, detail=detail).model_dump_json()
        with self._file.open("a+b") as file:
            # A power cut may have left half a line, which must not spoil this one.
            is_torn = file.tell() > 0 and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * is_torn + line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def newest(self, count: int) -> list[Entry]:
        entries = []
        with suppress(FileNotFoundError), self._file.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            for line in file.read().splitlines()[-count:]:
                with suppress(ValidationError):
                    entries.append(Entry.model_validate_json(line))
        return entries[::-1]
