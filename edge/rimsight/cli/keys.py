"""`rimsight keys`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.broker_options import BrokerOptions, with_broker_options
from rimsight.cli.options import (
    KeyOption,
    PassphraseOption,
    StationsFileOption,
    StationsOption,
    TimeoutOption,
)
from rimsight.errors import ConfigError


@with_broker_options
def keys(
    broker: BrokerOptions,
    key: KeyOption,
    add: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A public key to trust.")] = None,
    revoke: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A public key never to trust again.")
    ] = None,
    station: StationsOption = None,
    stations_file: StationsFileOption = None,
    timeout: TimeoutOption = 60,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Change which keys stations trust. Exits with 1 unless all obey.

    With no station named, it is for every station that takes updates.
    """
    from rimsight.fleet import targets
    from rimsight.fleet.delivery import deliver
    from rimsight.fleet.link import linked
    from rimsight.fleet.orders import ANY_COUNTER, ANY_STATION
    from rimsight.station import topics
    from rimsight.updates.keys import public_of, read_private_key, read_public_key
    from rimsight.updates.statements import KeyChange

    private_key = read_private_key(key, passphrase_file)
    added, revoked = (tuple(sorted(set(map(read_public_key, files or ())))) for files in (add, revoke))
    if not (added or revoked):
        raise ConfigError("Nothing would change. Give --add or --revoke, with a .pub file.")
    if public_of(private_key) in revoked:
        raise ConfigError("A key cannot revoke itself. Add the new key first, then sign with that one.")
    if set(added) & set(revoked):
        raise ConfigError("The same key is given to --add and to --revoke. Leave one out.")
    change = KeyChange(stations=ANY_STATION, counter=ANY_COUNTER, add=added, revoke=revoked)
    named = targets.named(station, stations_file)
    with linked(broker.config(), topics.KEYS) as link:
        if not deliver(
            link, private_key, dict.fromkeys(targets.for_keys(link.fleet, named), change), timeout
        ):
            raise typer.Exit(1)
