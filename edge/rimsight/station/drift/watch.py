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
from rimsight.station.drift import baseline_file
from rimsight.station.drift.chart import Chart
from rimsight.station.drift.measures import SCALES, Measure
from rimsight.station.drift.settings import DriftConfig
from rimsight.station.drift.view import ViewCharts
from rimsight.vision.health import Health

_Key = tuple[str, str]  # recipe and camera
_Frame = tuple[_Key, Result, Health | None]
_MOST_VIEWS = (limits.RECIPES + 1) * limits.CAMERAS
_MOST_WAITING = 20_000  # frames between two steps
_STEPS_BETWEEN_SAVES = 60
_VIEWS_IN_A_MESSAGE = 3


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
        self._config, self._path, self._alarms = config, state_dir / baseline_file.FILE_NAME, alarms
        self._waiting: deque[_Frame] = deque(maxlen=_MOST_WAITING)
        self._lock = threading.Lock()
        self._views: OrderedDict[_Key, ViewCharts] = OrderedDict()
        self._is_loaded = self._is_unsaved = False
        self._steps_to_save = 0

    def observe(self, outcomes: Sequence[Outcome]) -> None:
        if self._config.enabled:
            for outcome in outcomes:
                recipe = outcome.result.recipe or ""
                for look in outcome.looks:
                    self._waiting.append(((recipe, look.camera), look.result, look.health))

    def step(self) -> None:
        if not self._config.enabled:
            return
        try:
            with self._lock:
                if not self._is_loaded:
                    self._views.update(((v.recipe, v.camera), v) for v in baseline_file.load(self._path))
                    self._is_loaded = True
                for _ in range(len(self._waiting)):
                    self._add(*self._waiting.popleft())
                self._steps_to_save -= 1
                is_due = self._is_unsaved and self._steps_to_save <= 0
                texts = [view.model_dump_json() for view in self._views.values()] if is_due else None
            self._report()
            if texts is not None:
                self._steps_to_save, self._is_unsaved = _STEPS_BETWEEN_SAVES, False
                baseline_file.save(self._path, texts)
        except OSError:
            self._is_unsaved = True

    def relearn(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._views.clear()
            self._is_loaded = self._is_unsaved = True
            self._steps_to_save = 0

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
            if len(self._views) > _MOST_VIEWS:
                self._views.popitem(last=False)
        self._views.move_to_end(key)
        self._is_unsaved |= self._views[key].add(result, health, self._config)

    def _report(self) -> None:
        drifting = [reading for reading in self.readings() if reading.state == "drifting"]
        for measure, scale in SCALES.items():
            if sentences := [_sentence(reading) for reading in drifting if reading.measure == measure]:
                self._alarms.set(
                    f"drift_{measure}", " ".join([*sentences[:_VIEWS_IN_A_MESSAGE], scale.advice])
                )
            else:
                self._alarms.clear(f"drift_{measure}")


def _reading(view: ViewCharts, measure: Measure, chart: Chart) -> Reading:
    shown, now = SCALES[measure].shown, chart.now
    return Reading(
        measure,
        view.recipe,
        view.camera,
        shown(chart.baseline) if chart.is_learnt else None,
        None if now is None else shown(now),
        "drifting" if chart.is_drifting else "steady" if chart.is_learnt else "learning",
    )


def _sentence(reading: Reading) -> str:
    place = ", ".join(
        f"{k} {name}" for k, name in (("recipe", reading.recipe), ("camera", reading.camera)) if name
    )
    movement = SCALES[reading.measure].movement(reading.baseline or 0, reading.now or 0)
    return f"For {place}, {movement}." if place else f"{movement.capitalize()}."
