"""The `rimsight` command."""

import os
import sys
from importlib.metadata import entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rimsight.cli import (
    backup,
    checks,
    discover,
    fleet,
    history,
    inspect,
    keys,
    local_updates,
    rollback,
    rollout,
    run,
    signing,
    teach,
    users,
    watch,
)
from rimsight.errors import RimsightError

_COMMANDS = (
    *(inspect.inspect, teach.teach, discover.discover),
    *(run.run, watch.watch, checks.doctor, checks.bench, history.history, backup.backup, backup.restore),
    *(signing.keygen, signing.sign),
    *(local_updates.install, local_updates.model, local_updates.hold, local_updates.approve),
    *(rollout.rollout, rollback.rollback, keys.keys, fleet.fleet),
)
_BROKEN_PIPE = 141  # what a shell reports for SIGPIPE


class _Commands(TyperGroup):
    """Ends quietly when the reader goes, as after `| head`. Typer's status 1 would claim a failed check."""

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                print(end="", flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_BROKEN_PIPE) from None


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rimsight {version('rimsight')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find and name defects on a production line."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    plugins = {plugin.name: plugin.load() for plugin in entry_points(group="rimsight.commands")}
    for name, command in (plugins | {command.__name__: command for command in _COMMANDS}).items():
        # Left to itself, typer cuts each summary off at the end of its line.
        summary, _, _ = (command.__doc__ or "").partition(".")
        app.command(name, short_help=f"{summary}.")(command)
    app.add_typer(users.app, name="user")
    return app


def main() -> None:
    try:
        build_app()(prog_name="rimsight")
    except RimsightError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
