"""Results as CSV that a spreadsheet opens rightly."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from rimsight.history.times import local_time
from rimsight.inspection.result import Result
from rimsight.progress import as_text

_CHUNK_CHARACTERS = 64 * 1024
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read UTF-8
# Also after a semicolon: where that is the list separator, Excel starts a cell there.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")
# Excel would drop the zeros, round the digits, or see a power of ten or a date.
_MISREAD = re.compile(r"0\d+|\d{12,}|\d+[eE][-+]?\d+|\d{1,4}([-/.:]\d{1,4}){1,2}")


@lru_cache(256)  # most columns repeat from row to row
def _text(value: str | None) -> str:
    text = as_text(value) if value and not value.isprintable() else value or ""
    return f"'{text}" if _MISREAD.fullmatch(text) else _FORMULA.sub(lambda start: f"{start[0]}'", text)


_COLUMNS: dict[str, Callable[[Result], object]] = {
    "time_local": lambda r: local_time(r.time),
    "time_utc": lambda r: r.time,
    "station": lambda r: _text(r.station),
    "epoch": lambda r: _text(r.epoch),
    "seq": lambda r: r.seq,
    "part_id": lambda r: _text(r.part_id),
    "recipe": lambda r: _text(r.recipe),
    "verdict": lambda r: r.verdict,
    "score": lambda r: r.score,
    "defects": lambda r: len(r.defects),
    "waived": lambda r: sum(defect.waived for defect in r.defects),
    "labels": lambda r: _text(" ".join(dict.fromkeys(defect.label for defect in r.defects))),
    "basis": lambda r: r.defects[0].basis if r.defects else None,
    "confidence": lambda r: r.defects[0].confidence if r.defects else None,
    "tags": lambda r: _text(", ".join(tag.tag for tag in r.tags)),
    "error": lambda r: _text(r.error),
    "source": lambda r: _text(r.source),
    "model": lambda r: _text(r.model.name),
    "model_version": lambda r: r.model.version,
    "inspection_ms": lambda r: r.timing_ms.get("total"),
    "id": lambda r: _text(r.id),
}


def csv_chunks(results: Iterable[Result]) -> Iterator[str]:
    """One row a result. Encode the chunks as UTF-8, and leave their line ends as they are."""
    buffer = io.StringIO()
    buffer.write(_BYTE_ORDER_MARK)
    writer = csv.writer(buffer)
    writer.writerow(_COLUMNS)
    for result in results:
        writer.writerow([cell(result) for cell in _COLUMNS.values()])
        if buffer.tell() >= _CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
