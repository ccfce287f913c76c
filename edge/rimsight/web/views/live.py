"""The live view. All open pages share one rendering, which is made only while someone looks."""

import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup
from starlette.responses import JSONResponse, Response

from rimsight.errors import JournalError
from rimsight.history.index import HOUR, MINUTE
from rimsight.history.search import History, Search
from rimsight.inspection.look import Outcome
from rimsight.station import health
from rimsight.web.charts import share_passed
from rimsight.web.pictures import inline, shown_inline
from rimsight.web.site import Site, Visit
from rimsight.web.views.monitoring import is_healthy

_SECONDS, _LONGEST_SECONDS = 0.4, 1.5  # between two renderings
_TIME_SHARE = 0.03  # of a core, which they keep to within those bounds
_TOTALS_SECONDS = 1.5
_THUMBNAIL_SECONDS = 0.2
_RATE_SECONDS = 60
_REJECTS = 6
_FRAME_SIDE = 1000
_SOURCE_ALARMS = ("camera_", "folder_missing")


@dataclass(frozen=True)
class _Section:
    html: str
    version: str

    @classmethod
    def of(cls, html: str) -> "_Section":
        return cls(html, f"{zlib.crc32(html.encode()):x}")


class LiveView:
    def __init__(self, site: Site) -> None:
        self._site, self._station = site, site.station
        self._lock = threading.Lock()
        self._sections: dict[str, _Section] = {}
        self._thumbnails: dict[str, str] = {}
        self._shown: tuple[str | None, bool] | None = None
        self._shown_at = self._due = self._totals_due = 0.0

    def page(self, visit: Visit) -> Response:
        sections, _ = self._current()
        return visit.page("live", sections={name: Markup(each.html) for name, each in sections.items()})

    def changes(self, visit: Visit) -> Response:
        """The sections that the browser does not have yet."""
        sections, age = self._current()
        changed = {name: vars(each) for name, each in sections.items() if visit.asked(name) != each.version}
        return JSONResponse({"sections": changed, "age": age})

    def _current(self) -> tuple[dict[str, _Section], int | None]:
        with self._lock:
            now, is_ready = time.monotonic(), is_healthy(self._station)
            if now >= self._due or not self._shown or self._shown[1] != is_ready:
                started = time.thread_time()
                self._render(now, is_ready)
                pause = (time.thread_time() - started) / _TIME_SHARE
                self._due = now + min(max(pause, _SECONDS), _LONGEST_SECONDS)
            return dict(self._sections), int(now - self._shown_at) if self._shown and self._shown[0] else None

    def _render(self, now: float, is_ready: bool) -> None:
        latest = self._station.latest
        if (shown := (latest.result.id if latest else None, is_ready)) != self._shown:
            self._shown_at = self._station.latest_at
            self._sections["part"] = self._part(latest, is_ready)
            self._shown = shown
        self._sections["state"] = self._state()
        if now >= self._totals_due:
            self._totals_due = now + _TOTALS_SECONDS
            try:
                with self._site.history() as history:
                    self._sections |= {"totals": self._totals(history), "rejects": self._rejects(history)}
            except JournalError:  # the station's own alarm says why
                self._sections |= dict.fromkeys(("totals", "rejects"), _Section.of(""))

    def _part(self, latest: Outcome | None, is_ready: bool) -> _Section:
        result, looks = (latest.result, latest.looks) if latest else (None, ())
        levels = partial(self._station.recipes.levels, result.recipe if result else None)
        side = _FRAME_SIDE if len(looks) == 1 else _FRAME_SIDE // 2
        frames = [frame for look in looks if (frame := shown_inline(look, levels(look.camera), side))]
        return _Section.of(self._site.render("live_part", result=result, frames=frames, is_ready=is_ready))

    def _state(self) -> _Section:
        station, config = self._station, self._site.config
        status = station.vitals.status()
        html = self._site.render(
            "live_state",
            status=status,
            # Few fit on a panel, so those that stop inspection come first.
            alarms=sorted(status.alarms.items(), key=lambda alarm: health.is_ready(dict([alarm]))),
            source="Folder" if config.folder else "Cameras" if len(config.cameras) > 1 else "Camera",
            has_source=not any(code.startswith(_SOURCE_ALARMS) for code in status.alarms),
            uses_broker=bool(config.mqtt),
            on_probation=not self._site.keeper.state.current.proven,
        )
        return _Section.of(html)

    def _totals(self, history: History) -> _Section:
        until = (int(time.time()) // MINUTE + 1) * MINUTE
        verdicts: Counter[str] = sum(history.verdicts(until - HOUR, until, HOUR).values(), Counter())
        rate = MINUTE * self._station.vitals.tally.rate(_RATE_SECONDS)
        return _Section.of(
            self._site.render("live_totals", share=share_passed(verdicts), verdicts=verdicts, rate=rate)
        )

    def _rejects(self, history: History) -> _Section:
        results = history.newest(Search(verdicts=("fail", "error")), _REJECTS)
        # Six huge frames at once would hold the answer back until the page counts the station as lost.
        earlier, deadline = self._thumbnails, time.monotonic() + _THUMBNAIL_SECONDS
        self._thumbnails = {r.id: earlier[r.id] for r in results if r.id in earlier}
        for result in results:
            is_due = result.id not in earlier and time.monotonic() < deadline
            if is_due and (small := self._site.thumbnails.of(result)):
                self._thumbnails[result.id] = inline(small)
        rejects = [(result, self._thumbnails.get(result.id)) for result in results]
        return _Section.of(self._site.render("live_rejects", rejects=rejects))
