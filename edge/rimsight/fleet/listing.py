"""The fleet as a table, or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic_core import to_json

from rimsight.fleet.view import Station
from rimsight.progress import as_text

_HEADER = ("STATION", "STATE", "MODEL", "UPDATE", "RATE/S", "ALARMS")
_CELL_CHARACTERS = 100


def state_of(station: Station) -> str:
    if station.status is None:
        return "unknown"
    return "not ready" if station.is_online and not station.status.ready else station.status.state


def json_line(station: Station) -> str:
    fields = {
        "station": station.name,
        "state": state_of(station),
        "status": station.status,
        "model_state": station.report,
        "health": station.health,
        "unreadable": sorted(station.unreadable),
    }
    # By way of json, which escapes every character that could steer a terminal.
    return json.dumps(json.loads(to_json(fields, inf_nan_mode="null")), allow_nan=False)


def table(stations: Sequence[Station]) -> Iterator[str]:
    rows = [_HEADER, *([as_text(cell)[:_CELL_CHARACTERS] for cell in _row(each)] for each in stations)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def summary(stations: Sequence[Station]) -> str:
    counts = ", ".join(f"{n:,} {state}" for state, n in Counter(map(state_of, stations)).most_common())
    return f"Stations: {counts or 'none'}."


def _row(station: Station) -> tuple[str, ...]:
    status, report = station.status, station.report
    alarms = [
        *(status.alarms if status else ()),
        *(f"unreadable {leaf}" for leaf in sorted(station.unreadable)),
    ]
    phases = []
    if report and report.update:
        phases.append(f"v{report.update.model.release} {report.update.phase.replace('_', ' ')}")
    if report:
        phases += ["on hold"] * report.hold + ["order refused"] * bool(report.refused_order)
    return (
        station.name,
        state_of(station),
        f"{status.model.name} v{status.model.version}" if status else "-",
        ", ".join(phases) or "-",
        f"{station.health.results_per_s:.1f}" if station.health else "-",
        ", ".join(alarms) or "-",
    )
