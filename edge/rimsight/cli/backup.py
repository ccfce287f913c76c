"""`rimsight backup` and `rimsight restore`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import ConfigOption
from rimsight.progress import say


def backup(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The backup to write.")],
    config: ConfigOption = Path("station.toml"),
    no_pictures: Annotated[bool, typer.Option("--no-pictures", help="Leave out the kept pictures.")] = False,
) -> None:
    """Save a station's state, settings and models, but no secrets. It may be running."""
    from rimsight.backup.saving import write_backup

    saved = write_backup(config, out, with_pictures=not no_pictures)
    for line in (f"Wrote {out}: {saved.files} files, {out.stat().st_size / 1e6:.1f} MB.", *saved.notes):
        say(line)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `rimsight backup`.")],
    config: ConfigOption = Path("station.toml"),
    keep_settings: Annotated[
        bool, typer.Option("--keep-settings", help="Leave station.toml, and the files that it names.")
    ] = False,
) -> None:
    """Put a backup in place of a stopped station's state and settings. What it replaces is kept."""
    from rimsight.backup.restoring import restore_backup

    restored = restore_backup(file, config, with_settings=not keep_settings)
    epoch = f" Its new epoch is {restored.epoch}." if restored.epoch else ""
    for line in (f"Restored {restored.station} as it was at {restored.time}.{epoch}", *restored.notes):
        say(line)
