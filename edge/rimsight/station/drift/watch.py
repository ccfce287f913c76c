"""Follows every camera and recipe, raises the drift alarms, and keeps the baselines on disk."""

import threading
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.inspection.look import Outcome
from rimsight.inspection.result import Result
from rimsight.station.drift.baseline_file import BaselineFile
from rimsight.station.drift.chart import Chart
from rimsight.station.drift.measures import SCALES, Measure
from rimsight.station.drift.settings import DriftConfig
from rimsight.station.drift.view import ViewCharts
from rimsight.station.recipes import view_in_words
from rimsight.vision.health import Health

_Key = tuple[str, str]  # recipe and camera
_Frame = tuple[_Key, Result, Health | None]
_MOST_VIEWS = (limits.RECIPES + 1) * limits.CAMERAS
_MOST_WAITING = 20_000  # frames between two steps
_STEPS_BETWEEN_SAVES = 60
_VIEWS_SAVED_A_STEP = 10  # on average, which spaces out the saves of a large file
_VIEWS_IN_A_MESSAGE = 3
_IDLE_FRAMES = 10_000  # of other views, after which a view's alarms rest until it runs again


@dataclass(frozen=True)
class Reading:
    measure: Measure
    recipe: str
    camera: str
    baseline: float | None  # None while it is learnt
    now: float | None
    state: Literal["learning", "steady", "drifting"]


class DriftWatch:
    """One thread calls `step`. Any thread may call the rest."""

    def __init__(self, config: DriftConfig, state_dir: Path, alarms: Alarms) -> None:
        self._config, self._file, self._alarms = config, BaselineFile(state_dir), alarms
        self._waiting: deque[_Frame] = deque(maxlen=_MOST_WAITING)
        self._lock = threading.Lock()
        stored = sorted(self._file.load() if config.enabled else (), key=lambda view: view.seen_at)
        self._views = OrderedDict(((view.recipe, view.camera), view) for view in stored[-_MOST_VIEWS:])
        self._texts = {key: view.model_dump_json() for key, view in self._views.items()}
        self._drifting = {key for key, view in self._views.items() if view.is_drifting}
        self._unsaved: set[_Key] = set()
        self._frames = stored[-1].seen_at if stored else 0
        self._is_urgent, self._steps_since_save = False, 0

    def observe(self, outcomes: Sequence[Outcome]) -> None:
        """Only queues, since a verdict waits for it."""
        if not self._config.enabled:
            return
        for outcome in outcomes:
            recipe = outcome.result.recipe or ""
            for look in outcome.looks:
                if look.result.verdict != "error":
                    self._waiting.append(((recipe, look.camera), look.result, look.health))

    def step(self) -> None:
        with self._lock:
            for _ in range(len(self._waiting)):
                self._add(*self._waiting.popleft())
            self._report()
            texts = self._texts_if_due()
        if texts is not None:
            self._file.save(texts)

    def relearn(self) -> None:
        """Forgets every baseline. The next step clears the alarms."""
        with self._lock:
            for store in (self._waiting, self._views, self._texts, self._drifting, self._unsaved):
                store.clear()
            self._is_urgent = self._config.enabled

    def readings(self) -> list[Reading]:
        with self._lock:
            return [
                _reading(view, measure, view.charts[measure])
                for _, view in sorted(self._views.items())
                for measure in SCALES
                if measure in view.charts
            ]

    def _add(self, key: _Key, result: Result, health: Health | None) -> None:
        if key not in self._views:
            self._views[key] = ViewCharts(recipe=key[0], camera=key[1], model=result.model)
        self._views.move_to_end(key)
        self._unsaved.add(key)
        view = self._views[key]
        view.seen_at = self._frames = self._frames + 1
        self._is_urgent |= view.add(result, health, self._config)
        if view.is_drifting:
            self._drifting.add(key)
        if len(self._views) > _MOST_VIEWS:
            oldest, _ = self._views.popitem(last=False)
            self._texts.pop(oldest, None)
            self._unsaved.discard(oldest)
            self._drifting.discard(oldest)

    def _report(self) -> None:
        views = [self._views[key] for key in sorted(self._drifting)]
        views = [view for view in views if view.is_drifting and self._frames - view.seen_at < _IDLE_FRAMES]
        self._drifting = {(view.recipe, view.camera) for view in views}
        for measure in SCALES:
            if message := _message(measure, views):
                self._alarms.set(f"drift_{measure}", message)
            else:
                self._alarms.clear(f"drift_{measure}")

    def _texts_if_due(self) -> list[str] | None:
        self._steps_since_save += 1
        has_waited = self._steps_since_save >= max(
            _STEPS_BETWEEN_SAVES, len(self._views) / _VIEWS_SAVED_A_STEP
        )
        if not (self._is_urgent or (has_waited and (self._unsaved or self._file.is_failing))):
            return None
        self._texts |= {key: self._views[key].model_dump_json() for key in self._unsaved}
        self._unsaved, self._is_urgent, self._steps_since_save = set(), False, 0
        return list(self._texts.values())


def _reading(view: ViewCharts, measure: Measure, chart: Chart) -> Reading:
    shown, now = SCALES[measure].shown, chart.now
    return Reading(
        measure,
        view.recipe,
        view.camera,
        shown(chart.baseline) if chart.is_learnt else None,
        None if now is None else shown(now),
        "drifting" if chart.alarm_at is not None else "steady" if chart.is_learnt else "learning",
    )


def _message(measure: Measure, views: Sequence[ViewCharts]) -> str | None:
    scale = SCALES[measure]
    moved = [
        (view, chart.baseline, chart.alarm_at)
        for view in views
        if (chart := view.charts.get(measure)) and chart.alarm_at is not None
    ]
    sentences = []
    for view, baseline, now in moved[:_VIEWS_IN_A_MESSAGE]:
        place = view_in_words(view.recipe, view.camera)
        movement = scale.movement(baseline, now)
        sentences.append(f"For {place}, {movement}." if place else f"{movement.capitalize()}.")
    if more := len(moved) - len(sentences):
        sentences.append(f"It has also moved for {more} more.")
    return " ".join([*sentences, scale.advice]) if moved else None
