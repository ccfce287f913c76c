"""`rimsight doctor` and `rimsight bench`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rimsight import limits
from rimsight.cli.inspect import expand_paths
from rimsight.cli.options import ConfigOption, JsonOption
from rimsight.errors import ConfigError
from rimsight.progress import as_text

if TYPE_CHECKING:
    from rimsight.checks.bench_setup import BenchReport


def doctor(
    config: ConfigOption = Path("station.toml"),
    as_json: JsonOption = False,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each camera's frame here.")] = None,
) -> None:
    """Check a station, running or stopped, and say what to fix. Exits with 1 if a check fails."""
    from rimsight.checks.doctor import Doctor

    has_failed = False
    for finding in Doctor(config, save).findings():
        has_failed |= finding.status == "fail"
        status = "FAIL" if finding.status == "fail" else finding.status
        line = as_text(f"{status:<9} {finding.check:<14} {finding.message}")
        print(finding.model_dump_json() if as_json else line, flush=True)
    raise typer.Exit(int(has_failed))


def bench(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Pictures or folders. Default: the cameras, or kept pictures."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The station's settings. Default: station.toml.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Time this model. Without --config, on no station.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME", help="Time this recipe.")] = None,
    count: Annotated[int, typer.Option(min=1, max=limits.BENCH_PARTS, metavar="N", help="Parts.")] = 200,
    as_json: JsonOption = False,
) -> None:
    """Time a station on this PC. Exits with 1 if a part is late or ends as an error."""
    from rimsight.checks.bench_setup import run_bench, without_station
    from rimsight.station.config import load_config

    paths = paths or []
    if not model and paths and paths[0].suffix == ".rsm":
        model, *paths = paths
    if model and not model.is_file():
        raise ConfigError(f"{model} is not a file. Give a model from `rimsight train`.")
    if model and not config and not paths:
        raise ConfigError("Give pictures to time the model on, or a station with --config.")
    settings = without_station(model) if model and not config else load_config(config or Path("station.toml"))
    report = run_bench(settings, model, expand_paths(paths) if paths else [], recipe, count)
    print(report.model_dump_json() if as_json else "\n".join(map(as_text, _lines(report))))
    raise typer.Exit(int(bool(report.errors or report.missed)))


def _lines(report: "BenchReport") -> Iterator[str]:
    yield (
        f"{report.model.name} v{report.model.version}, {report.precision} on {report.provider}; "
        f"workers = {report.workers}, threads = {report.threads}; {report.parts} parts from {report.source}."
    )
    yield f"{'MS':<10} {'P50':>9} {'P99':>9} {'WORST':>9}"
    for step, ms in report.ms.items():
        yield f"{step:<10} {ms.p50:>9.2f} {ms.p99:>9.2f} {ms.worst:>9.2f}"
    yield f"Top rate: {report.top_rate_per_s:g} parts a second."
    if report.deadline_ms:
        yield f"Deadline: {report.deadline_ms:g} ms. Late or an error: {report.missed} of {report.parts}."
    for cause, count in report.errors.items():
        yield f"{count} ended as an error, and count only where they were slow: {cause}"
    yield from report.notes
