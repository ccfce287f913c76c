"""`rimsight rollback`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.broker_options import BrokerOptions, with_broker_options
from rimsight.cli.local_updates import command_station, describe
from rimsight.cli.options import PassphraseOption, StationsFileOption, StationsOption, TimeoutOption
from rimsight.errors import ConfigError
from rimsight.progress import say


@with_broker_options
def rollback(
    broker: BrokerOptions,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The settings of the station on this PC.", show_default="station.toml"
        ),
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A private key, to send the order by the broker.")
    ] = None,
    station: StationsOption = None,
    stations_file: StationsFileOption = None,
    release: Annotated[
        int | None, typer.Option(min=0, help="The release to leave, at every station that has it.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model, if several have that release.")] = None,
    timeout: TimeoutOption = 60,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Go back to the model before this one. The one that is left is never taken again.

    With --key it is a signed order to other stations, and exits with 1 unless all obey.
    """
    if key is None:
        if station or stations_file or name or release is not None or broker != BrokerOptions():
            raise ConfigError("A rollback by the broker must be signed. Give --key.")
        for line in describe(command_station(config or Path("station.toml"), action="rollback")):
            say(line)
        return

    from rimsight.fleet import targets
    from rimsight.fleet.delivery import deliver
    from rimsight.fleet.link import linked
    from rimsight.fleet.orders import ANY_COUNTER, ANY_STATION
    from rimsight.station import topics
    from rimsight.updates.keys import read_private_key
    from rimsight.updates.statements import Rollback

    if config:
        raise ConfigError("--config is for the station on this PC, and --key for others. Give one of them.")
    named = targets.named(station, stations_file)
    if release is None and (name or not named):
        raise ConfigError("Say what to roll back: give --release N, or --station NAME without --name.")
    private_key = read_private_key(key, passphrase_file)
    with linked(broker.config(), topics.DESIRED) as link:
        if release is None:
            models = {each: targets.latest_release(link.fleet[each]) for each in named}
        else:
            models = targets.holders(link.fleet, release, name, named)
        say(f"Rolling back {', '.join(sorted({str(model) for model in models.values()}))}.")
        orders = {
            each: Rollback(stations=ANY_STATION, counter=ANY_COUNTER, model=model)
            for each, model in models.items()
        }
        if not deliver(link, private_key, orders, timeout):
            raise typer.Exit(1)
