"""`rimsight run`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import ConfigOption


def run(
    config: ConfigOption = Path("station.toml"),
    as_json: Annotated[bool, typer.Option("--json", help="Also print each Result.")] = False,
) -> None:
    """Run a station: inspect each file or triggered part, journal the result and publish it."""
    from rimsight.station.config import load_config

    # A mistake in the settings is reported before the runtime has to load.
    settings = load_config(config)

    from rimsight.station.daemon import run_station
    from rimsight.station.reloading import Reloader

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("rimsight").setLevel(logging.INFO)
    reloader = Reloader(config)
    page = None
    if settings.web.enabled:
        from rimsight.web.server import PageServer

        page = PageServer
    if not run_station(
        settings, lambda r: print(r.to_json(), flush=True) if as_json else None, reloader, page
    ):
        raise typer.Exit(1)
    if reloader.is_accepted:
        reloader.start_anew()
