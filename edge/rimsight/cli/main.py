"""The `rimsight` command."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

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
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for plugin in entry_points(group="rimsight.commands"):
        app.command(plugin.name)(plugin.load())
    app.command()(inspect.inspect)
    app.command()(teach.teach)
    app.command()(discover.discover)
    app.command()(run.run)
    app.command()(watch.watch)
    app.command()(checks.doctor)
    app.command()(checks.bench)
    app.command()(history.history)
    app.command()(backup.backup)
    app.command()(backup.restore)
    app.command()(signing.keygen)
    app.command()(signing.sign)
    app.command()(local_updates.install)
    app.command()(local_updates.model)
    app.command()(local_updates.hold)
    app.command()(local_updates.approve)
    app.command()(rollout.rollout)
    app.command()(rollback.rollback)
    app.command()(keys.keys)
    app.command()(fleet.fleet)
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
