"""`rimsight fleet`."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from rimsight.cli.broker_options import BrokerOptions, with_broker_options
from rimsight.cli.options import JsonOption
from rimsight.progress import say

if TYPE_CHECKING:
    from rimsight.fleet.link import Link
    from rimsight.fleet.view import Station

_REDRAW_SECONDS = 1.0


@with_broker_options
def fleet(
    broker: BrokerOptions,
    as_json: JsonOption = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep showing changes, until Ctrl-C.")] = False,
    wait: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="The longest wait for the rates."),
    ] = 6,
) -> None:
    """Show each station's state, model, update, rate and alarms."""
    from rimsight.fleet import listing
    from rimsight.fleet.link import linked
    from rimsight.fleet.targets import NOBODY_HINT
    from rimsight.station import topics

    with linked(broker.config(), topics.HEALTH) as link:
        if not _stations(link):
            say(f"No station has reported to this broker. {NOBODY_HINT}")
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(link, as_json)
            return
        deadline = time.monotonic() + wait
        while time.monotonic() < deadline and any(s.is_online and not s.health for s in _stations(link)):
            link.listen()
        link.open()
        stations = _stations(link)
    for line in map(listing.json_line, stations) if as_json else listing.table(stations):
        print(line)
    say(listing.summary(stations))


def _stations(link: "Link") -> list["Station"]:
    return [station for station in link.fleet.stations() if station.has_spoken]


def _watch(link: "Link", as_json: bool) -> None:
    """A terminal is redrawn. A pipe gets only the lines that changed."""
    from rich.console import Console

    from rimsight.fleet import listing

    redraws = sys.stdout.isatty() and not as_json
    shown: list[str] = []
    while True:
        stations = _stations(link)
        lines = list(map(listing.json_line, stations) if as_json else listing.table(stations))
        if redraws and lines != shown:
            Console().clear()
            print(*lines, listing.summary(stations), sep="\n", flush=True)
        elif not redraws:
            old = set(shown)
            print("".join(f"{line}\n" for line in lines if line not in old), end="", flush=True)
        shown = lines
        while not link.listen(_REDRAW_SECONDS):
            shown = []
