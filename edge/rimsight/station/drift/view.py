"""The charts of one camera under one recipe, and the model that their scores came from."""

from pydantic import BaseModel

from rimsight.inspection.result import ModelIdentity, Result
from rimsight.station.drift.chart import Chart
from rimsight.station.drift.measures import OF_THE_MODEL, SCALES, Measure, values_of
from rimsight.station.drift.settings import DriftConfig
from rimsight.vision.health import Health


class ViewCharts(BaseModel):
    recipe: str
    camera: str
    model: ModelIdentity
    untaught: str | None = None  # the hash of that model without lessons, if it has run here
    seen_at: int = 0  # in the station's count of parts
    charts: dict[Measure, Chart] = {}

    def add(self, result: Result, health: Health | None, config: DriftConfig) -> bool:
        """Whether there is something new to save."""
        values = values_of(result, health)
        has_changed = bool(values) and self._follow(result.model)
        for measure, value in values.items():
            if measure not in self.charts:
                self.charts[measure] = Chart()
            has_changed |= self.charts[measure].add(value, SCALES[measure], config)
        return has_changed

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
