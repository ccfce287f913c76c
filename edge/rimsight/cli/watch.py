"""`rimsight watch`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from rimsight.cli.options import JsonOption
from rimsight.errors import ConfigError


def watch(
    broker: Annotated[
        str, typer.Option(metavar="URL", help="mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS.")
    ] = "mqtt://127.0.0.1:1883",
    as_json: JsonOption = False,
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
    prefix: Annotated[str, typer.Option(help="The first part of the topics.")] = "rimsight",
    protocol: Annotated[Literal["5", "3.1.1"], typer.Option(help="The MQTT version.")] = "5",
    username: Annotated[str | None, typer.Option(help="The name to log in with.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the password.")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="The authority that signed the broker.")] = None,
    cert_file: Annotated[Path | None, typer.Option(help="A client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="The client certificate's key.")] = None,
) -> None:
    """Print results as they arrive on MQTT. Drops repeats and reports gaps."""
    from pydantic import ValidationError

    from rimsight.cli.result_lines import HEADER, table_row
    from rimsight.inspection.result import Result
    from rimsight.progress import as_text
    from rimsight.settings_file import reason
    from rimsight.station.config import MqttConfig
    from rimsight.station.subscriber import subscribe

    try:
        config = MqttConfig(
            url=broker,
            prefix=prefix,
            protocol=protocol,
            username=username,
            password_file=password_file,
            ca_file=ca_file,
            cert_file=cert_file,
            key_file=key_file,
        )
    except ValidationError as error:
        mistake = error.errors()[0]
        options = [f"--{'broker' if key == 'url' else key}: ".replace("_", "-") for key in mistake["loc"]]
        raise ConfigError(f"{''.join(options)}{reason(mistake)}.") from None

    with suppress(KeyboardInterrupt):
        for count, event in enumerate(subscribe(config, station)):
            if not isinstance(event, Result):
                print(as_text(str(event)), file=sys.stderr)
                if count == 0 and not as_json:
                    print(f"{'STATION':<16} {'SEQ':>7} {HEADER}", flush=True)
            elif as_json:
                print(event.to_json(), flush=True)
            else:
                print(
                    f"{as_text(event.station or '-'):<16} {event.seq or '-':>7} {table_row(event)}",
                    flush=True,
                )
