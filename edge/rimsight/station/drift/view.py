"""The charts of one camera under one recipe, and the model that their scores came from."""

import math

from pydantic import BaseModel, Field

from rimsight.inspection.result import ModelIdentity, Result
from rimsight.station.drift.chart import Chart
from rimsight.station.drift.measures import OF_THE_MODEL, SCALES, Measure, values_of
from rimsight.station.drift.settings import DriftConfig
from rimsight.vision.health import Health

_RUN_FRAMES = 50  # over which the share of rejects is smoothed
_RUN_EXCESS = 0.1
_RUN_SCORE = math.log(1.5)  # a run of faint defects shows in the scores, though few are rejected


class ViewCharts(BaseModel):
    recipe: str
    camera: str
    model: ModelIdentity
    untaught: str | None = None  # the hash of that model without lessons, if it has run here
    seen_at: int = 0  # in the station's count of frames
    rejects: float = Field(default=0, ge=0, le=1)  # their share, lately
    usual_rejects: float = Field(default=0, ge=0, le=1)  # the most, while the focus was learnt
    charts: dict[Measure, Chart] = {}

    @property
    def is_drifting(self) -> bool:
        return any(chart.alarm_at is not None for chart in self.charts.values())

    def add(self, result: Result, health: Health | None, config: DriftConfig) -> bool:
        """Whether the model, a baseline or an alarm has changed."""
        has_changed = self._follow(result.model)
        values = values_of(result, health if self._seems_good(result) else None)
        for measure, value in values.items():
            if measure not in self.charts:
                self.charts[measure] = Chart()
            has_changed |= self.charts[measure].add(value, SCALES[measure], config)
        return has_changed

    def _seems_good(self, result: Result) -> bool:
        """A defect can be dark or smooth; and in a run of defects, the parts that pass are suspect too."""
        # A model with no score knows no good part, and may fail them all.
        is_reject = result.verdict == "fail" and result.score is not None
        self.rejects += (is_reject - self.rejects) / _RUN_FRAMES
        if "focus" not in self.charts or not self.charts["focus"].is_learnt:
            self.usual_rejects = max(self.usual_rejects, self.rejects)
        scores = self.charts.get("score")
        are_scores_high = scores and scores.recent and scores.recent[-1] > scores.baseline + _RUN_SCORE
        return not (is_reject or are_scores_high or self.rejects > self.usual_rejects + _RUN_EXCESS)

    def _follow(self, model: ModelIdentity) -> bool:
        has_changed = model.sha256 != self.model.sha256
        if has_changed and not self._is_only_taught(model):
            self.charts = {name: chart for name, chart in self.charts.items() if name not in OF_THE_MODEL}
            self.untaught = None
        self.model = model
        if model.lessons is None:
            self.untaught = model.sha256
        return has_changed

    def _is_only_taught(self, model: ModelIdentity) -> bool:
        """A lesson changes the file's hash too, and a model trained anew may keep its name and version."""
        if (model.name, model.version) != (self.model.name, self.model.version):
            return False
        return model.sha256 == self.untaught if model.lessons is None else model.lessons != self.model.lessons
