"""Commands for one station's model, given on its own PC: install, model, hold and approve."""

import time
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from rimsight.cli.options import ConfigOption, JsonOption
from rimsight.errors import UpdateError
from rimsight.progress import as_text, say

if TYPE_CHECKING:
    from rimsight.station.control import Answer

_POLL_SECONDS = 0.2


def command_station(config: Path, file: IO[bytes] | None = None, **request: Any) -> "Answer":
    """Returns once the station has done what it can."""
    from rimsight.station.config import load_config
    from rimsight.station.control import Request, ask

    settings = load_config(config)
    answer = ask(settings, Request(**request), file)
    while request["action"] in ("install", "approve", "release") and answer.is_live:
        update = answer.report.update
        # A detail says what it is waiting for, which may take long.
        if update is None or update.phase != "checking" or update.detail:
            break
        time.sleep(_POLL_SECONDS)
        answer = ask(settings, Request(action="report"))
    return answer


def describe(answer: "Answer") -> list[str]:
    report = answer.report
    lines = [
        f"{'Runs' if answer.is_live else 'Stopped; will run'} {report.running}"
        + ", on probation" * report.on_probation
        + f", with {report.lessons} lesson{'s' * (report.lessons > 1)}" * bool(report.lessons)
        + "."
    ]
    if report.hold:
        lines.append("The hold switch is on.")
    if (update := report.update) and update.model != report.running:
        lines.append(f"{update.model}: {update.phase.replace('_', ' ')}. {update.detail}".rstrip())
    if update and update.shadow and update.shadow.frames and str(update.shadow) not in update.detail:
        lines.append(str(update.shadow))
    return lines


def _conclude(answer: "Answer") -> None:
    update = answer.report.update
    if update and update.phase == "refused":
        raise UpdateError(f"{update.model} was refused. {update.detail}")
    for line in describe(answer):
        say(line)
    if update and update.model != answer.report.running:
        raise typer.Exit(1)


def install(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model from `rimsight sign`.")],
    config: ConfigOption = Path("station.toml"),
) -> None:
    """Move a station to a signed model. Exits with 1 if the update is held or waiting."""
    with file.open("rb") as source:
        _conclude(command_station(config, source, action="install"))


def approve(config: ConfigOption = Path("station.toml")) -> None:
    """Let a held update go live, although its verdicts differ or it loses a lesson."""
    _conclude(command_station(config, action="approve"))


def hold(
    config: ConfigOption = Path("station.toml"),
    off: Annotated[bool, typer.Option("--off", help="Let updates go live again.")] = False,
) -> None:
    """Keep a station on its model. Updates are still fetched and checked."""
    for line in describe(command_station(config, action="release" if off else "hold")):
        say(line)


def model(config: ConfigOption = Path("station.toml"), as_json: JsonOption = False) -> None:
    """Show which model a station runs, and where its last update stands."""
    answer = command_station(config, action="report")
    if as_json:
        print(answer.report.model_dump_json())
    else:
        previous = f"A rollback would run {answer.report.previous}." if answer.report.previous else ""
        print(
            "\n".join(map(as_text, filter(None, [*describe(answer), previous, f"Its file is {answer.file}"])))
        )
