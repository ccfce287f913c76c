"""`rimsight rollback`."""

from pathlib import Path

from rimsight.cli.local_updates import command_station, describe
from rimsight.cli.options import ConfigOption
from rimsight.progress import say


def rollback(config: ConfigOption = Path("station.toml")) -> None:
    """Go back to the model before this one. The one that is left is never taken again."""
    for line in describe(command_station(config, action="rollback")):
        say(line)
