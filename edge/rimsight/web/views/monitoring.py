"""/metrics and /healthz."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from rimsight.station.daemon import Station
from rimsight.web.site import Visit


def is_healthy(station: Station) -> bool:
    return station.vitals.condition().is_ready and not station.vitals.is_stalled


def healthz(visit: Visit) -> Response:
    is_ready = is_healthy(station := visit.site.station)
    return JSONResponse({"ready": is_ready, "alarms": station.vitals.alarms()}, 200 if is_ready else 503)


def metrics(visit: Visit) -> Response:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StationCollector(visit.site.station))
    return Response(generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})


@dataclass(frozen=True, eq=False)
class _StationCollector:
    station: Station

    def collect(self) -> Iterator[Metric]:
        station, vitals = self.station, self.station.vitals
        status, health = vitals.status(), vitals.health()

        def family(name: str, text: str, labels: str, values: dict[tuple[str, ...], float]) -> Metric:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            metric = kind(f"rimsight_{name}", text, labels=["station", *labels.split()])
            for key, value in values.items():
                metric.add_metric([status.station, *key], value)
            return metric

        def by(counts: Mapping[str, float]) -> dict[tuple[str, ...], float]:
            return {(key,): count for key, count in counts.items()}

        model = status.model.name, str(status.model.version), status.provider, status.precision
        seconds = by({rank: value / 1000 for rank, value in health.inspection_ms.items()})
        backlog = health.backlog if station.config.mqtt else 0
        yield family("ready", "1 if a part would get a verdict.", "", {(): is_healthy(station)})
        yield family("alarm", "1 for each alarm that is on.", "code", by(dict.fromkeys(health.alarms, 1)))
        yield family("results_total", "Results since the start.", "verdict", by(health.verdicts))
        yield family("defects_total", "Parts with each kind of defect.", "label", by(vitals.tally.labels()))
        yield family("inspection_seconds", "Of the last 1,000 inspections.", "percentile", seconds)
        yield family("backlog_results", "Not yet acknowledged by the broker.", "", {(): backlog})
        yield family("waiting_parts", "Pictures and triggers with no result yet.", "", {(): health.waiting})
        lost = by({"files": health.lost_files, "results": health.lost_results})
        yield family("lost_total", "Overwritten files, and errors that found no room.", "kind", lost)
        yield family("model_info", "The station's own model.", "name version provider precision", {model: 1})
