"""`rimsight watch`."""

from contextlib import suppress
from typing import Annotated

import typer

from rimsight.cli.broker_options import BrokerOptions, with_broker_options
from rimsight.cli.options import JsonOption
from rimsight.progress import as_text, say


@with_broker_options
def watch(
    broker: BrokerOptions,
    as_json: JsonOption = False,
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
) -> None:
    """Print results as they arrive on MQTT. Drops repeats and reports gaps."""
    from rimsight.cli.result_lines import HEADER, table_row
    from rimsight.inspection.result import Result
    from rimsight.station.subscriber import subscribe

    config = broker.config()
    with suppress(KeyboardInterrupt):
        for count, event in enumerate(subscribe(config, station)):
            if not isinstance(event, Result):
                say(str(event))
                if count == 0 and not as_json:
                    print(f"{'STATION':<16} {'SEQ':>7} {HEADER}", flush=True)
            elif as_json:
                print(event.to_json(), flush=True)
            else:
                print(
                    f"{as_text(event.station or '-'):<16} {event.seq or '-':>7} {table_row(event)}",
                    flush=True,
                )
