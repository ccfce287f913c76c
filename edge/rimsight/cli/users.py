"""`rimsight user`: who may log in to a station's page."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rimsight.cli.options import ConfigOption
from rimsight.progress import as_text, say

if TYPE_CHECKING:
    from rimsight.web.users import Users

app = typer.Typer(
    help="Add, remove and list the logins of a station's page.", no_args_is_help=True, rich_markup_mode=None
)
_Name = Annotated[str, typer.Argument(metavar="NAME")]


@contextmanager
def _users(config: Path, change: str = "", detail: str = "") -> Iterator["Users"]:
    from rimsight.station.config import load_config
    from rimsight.updates.ownership import as_owner_of
    from rimsight.web.audit import AuditLog
    from rimsight.web.users import Users

    state_dir = load_config(config).state_dir
    with as_owner_of(state_dir):
        state_dir.mkdir(parents=True, exist_ok=True)
        yield Users(state_dir)
        if change:
            AuditLog(state_dir).write("", "command line", change, detail)


@app.command()
def add(
    name: _Name,
    config: ConfigOption = Path("station.toml"),
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the password here, instead of asking for it.")
    ] = None,
    view_only: Annotated[
        bool, typer.Option("--view-only", help="For a panel: may look, but not change.")
    ] = False,
) -> None:
    """Add a login, or give one a new password. A running station knows it at once."""
    from rimsight.settings_file import read_password

    password = (
        read_password(password_file)
        if password_file
        else typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    )
    rights = "may only look" if view_only else "may make changes"
    with _users(config, "set user", f"{name}, who {rights}") as users:
        is_new = users.add(name, password, may_change=not view_only)
    say(
        f"Added {name}, who {rights}."
        if is_new
        else f"{name} has a new password, {rights}, and is logged out."
    )


@app.command()
def remove(name: _Name, config: ConfigOption = Path("station.toml")) -> None:
    """Remove a login, and end its sessions."""
    with _users(config, "remove user", name) as users:
        users.remove(name)
    say(f"Removed {name}.")


@app.command("list")
def list_users(config: ConfigOption = Path("station.toml")) -> None:
    """Show the logins."""
    with _users(config) as users:
        for user in users.all():
            print(as_text(user.name) + " (view only)" * (not user.may_change))
