"""The history view: a search, its charts, and its results as a list or as CSV."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from starlette.responses import Response, StreamingResponse

from rimsight import limits
from rimsight.history.csv_export import csv_chunks
from rimsight.history.index import MINUTE
from rimsight.history.pictures import kept_pictures
from rimsight.history.search import Search
from rimsight.history.times import local_zone, read_time
from rimsight.inspection.result import Verdict
from rimsight.names import class_key
from rimsight.web.charts import pareto, share_passed, yield_chart
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Visit

_ROWS = 50
_FIELDS = ("since", "until", "verdict", "label", "part_id")
_VERDICTS: dict[str, tuple[Verdict, ...]] = {
    "": (),
    "rejects": ("fail", "error"),
    **{verdict: (verdict,) for verdict in get_args(Verdict)},
}
_EXPORT_SHARE = 0.5  # of the time; Python runs one thread at once, and verdicts come first


def _search(visit: Visit) -> Search:
    since, until, verdict, label, part_id = (
        visit.asked(name)[: limits.PART_ID_CHARACTERS] for name in _FIELDS
    )
    if verdict not in _VERDICTS:
        raise RefusalError(400, f"The verdict is one of {', '.join(filter(None, _VERDICTS))}.")
    # The charts count by the minute, and must agree with the list.
    start = read_time(since) // MINUTE * MINUTE if since else None
    end = -(-read_time(until, is_end=True) // MINUTE) * MINUTE if until else None
    return Search(start, end, _VERDICTS[verdict], class_key(label) or label, part_id)


def _in_field(moment: int | None) -> str:
    try:
        return "" if moment is None else datetime.fromtimestamp(moment).isoformat(timespec="minutes")
    except (ValueError, OverflowError):
        raise RefusalError(400, "That time is out of range.") from None


def page(visit: Visit) -> Response:
    search, site, before = _search(visit), visit.site, visit.asked("before")
    with site.history() as history:
        is_later_page = before.isdecimal() and len(before) < 19
        results = history.newest(search, _ROWS + 1, *[int(before)] if is_later_page else [])
        labels = history.labels(search)
        chart = yield_chart(history, *search.times)
    known = site.keeper.inspector.labels
    return visit.page(
        "history",
        asked={name: visit.asked(name) for name in _FIELDS},
        search=search,
        since=_in_field(search.since),
        until=_in_field(search.until),
        labels=sorted({*labels, *known, search.label} - {""}),
        rows=[(result, bool(kept_pictures(site.config.state_dir, result))) for result in results[:_ROWS]],
        older=results[_ROWS - 1].seq if len(results) > _ROWS else None,
        is_later_page=is_later_page,
        bars=pareto(labels),
        chart=chart,
        share=chart and share_passed(chart.verdicts),
        zone=local_zone(),
    )


def export(visit: Visit) -> Response:
    search = _search(visit)
    with visit.site.history() as history:
        history.period()  # once the download has begun, a fault can only cut it short

    def chunks() -> Iterator[str]:
        with visit.site.history() as history:
            started = time.monotonic()
            for chunk in csv_chunks(history.in_order(search)):
                time.sleep((time.monotonic() - started) * (1 / _EXPORT_SHARE - 1))
                yield chunk
                started = time.monotonic()

    headers = {"Content-Disposition": 'attachment; filename="results.csv"'}
    return StreamingResponse(chunks(), headers=headers, media_type="text/csv")
