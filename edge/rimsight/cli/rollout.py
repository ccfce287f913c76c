"""`rimsight rollout`."""

import ipaddress
import math
import re
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from rimsight.cli.broker_options import BrokerOptions, with_broker_options
from rimsight.cli.options import (
    KeyOption,
    PassphraseOption,
    StationsFileOption,
    StationsOption,
    TimeoutOption,
)
from rimsight.errors import ConfigError, UpdateError
from rimsight.progress import say

_LEAST_WAVE, _WAVES = 5, 10


@with_broker_options
def rollout(
    broker: BrokerOptions,
    model: Annotated[Path, typer.Argument(metavar="SIGNED_MODEL", help="A model from `rimsight sign`.")],
    key: KeyOption,
    station: StationsOption = None,
    stations_file: StationsFileOption = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave this station out.")] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="Where stations fetch the file. Default: serve it from here."
        ),
    ] = None,
    host: Annotated[str | None, typer.Option(help="This machine, as the stations reach it.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The port to serve on.")] = None,
    canaries: Annotated[int, typer.Option(min=0, help="How many stations go first.")] = 1,
    canary: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A station to go first, in place of --canaries.")
    ] = None,
    wave_size: Annotated[
        int | None, typer.Option(min=1, help="Stations in a wave. Default: a tenth of them, and at least 5.")
    ] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Go live although verdicts differ in shadow mode.")
    ] = False,
    reject_rise: Annotated[
        float,
        typer.Option(
            min=0,
            max=100,
            metavar="POINTS",
            help="Halt if rejects rise by more than this.",
        ),
    ] = 2,
    probation_seconds: Annotated[
        float | None,
        typer.Option(min=0, help="Go on once a station has been on probation this long."),
    ] = None,
    timeout: TimeoutOption = 3600,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Move stations to a signed model: canaries first, then waves. Exits with 1 unless all have it.

    With no station named, it is for every station that runs a model of the same name.
    """
    from rimsight.fleet import targets
    from rimsight.fleet.file_server import serving
    from rimsight.fleet.link import linked
    from rimsight.fleet.orders import ANY_COUNTER, ANY_STATION
    from rimsight.fleet.planning import Policy
    from rimsight.fleet.rollout import Patience, Rollout
    from rimsight.station import topics
    from rimsight.updates.keys import read_private_key
    from rimsight.updates.signed_model import verify_model
    from rimsight.updates.statements import Pointer

    _check_address(url, host, port)
    config, private_key = broker.config(), read_private_key(key, passphrase_file)
    named, first = targets.named(station, stations_file), targets.named(canary)
    try:
        signed = verify_model(model, None)
    except UpdateError as error:
        raise UpdateError(f"{model}: {error}") from None

    with ExitStack() as stack:
        link = stack.enter_context(linked(config, topics.DESIRED))
        names = targets.for_rollout(link.fleet, signed.id, named, first, skip or [])
        say(f"Rolling out {signed.id}. Stations: {len(names):,}.")
        address, pin = url, None
        if address is None:
            served = stack.enter_context(serving(model, link.local_address, host, port or 0))
            address, pin = served.url, served.certificate_sha256
            say(f"Serving it from {urlsplit(address).netloc} until this command ends.")
            if host is None and ipaddress.ip_address(link.local_address).is_loopback:
                say("Only stations on this machine can reach that address. For others, give --host.")
        pointer = Pointer(
            stations=ANY_STATION,
            counter=ANY_COUNTER,
            model=signed.id,
            length=signed.length,
            url=address,
            certificate_sha256=pin,
            accept_changes=accept_changes,
        )
        policy = Policy(
            canaries,
            wave_size or max(_LEAST_WAVE, math.ceil(len(names) / _WAVES)),
            reject_rise / 100,
            tuple(link.fleet[name].name for name in first),
        )
        # Stopped by a service manager, it must still withdraw its pointers.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        work = Rollout(link, private_key, pointer, names, policy)
        if not work.run(Patience(timeout, probation_seconds), address_lasts=url is not None):
            raise typer.Exit(1)


def _check_address(url: str | None, host: str | None, port: int | None) -> None:
    from rimsight.updates.statements import check_url

    if url is not None and (host or port):
        raise ConfigError("--host and --port are for serving the file from here. Leave them out, or --url.")
    try:
        if url is not None:
            check_url(url)
    except ValueError as error:
        raise ConfigError(f"--url: {error}.") from None
    if host is not None and not _is_host(host):
        raise ConfigError(
            "--host: give this machine's name or IP address as stations reach it, with no port."
        )


def _is_host(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", host, re.ASCII) is not None
