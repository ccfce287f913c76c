"""The options of every command that talks to a broker."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rimsight.errors import ConfigError

if TYPE_CHECKING:
    from rimsight.station.config import MqttConfig

_LOCAL_BROKER = "mqtt://127.0.0.1:1883"


@dataclass(frozen=True)
class BrokerOptions:
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS.", show_default=_LOCAL_BROKER
        ),
    ] = None
    prefix: Annotated[str, typer.Option(help="The first part of the topics.")] = "rimsight"
    protocol: Annotated[Literal["5", "3.1.1"], typer.Option(help="The MQTT version.")] = "5"
    username: Annotated[str | None, typer.Option(help="The name to log in with.")] = None
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the password.")] = None
    ca_file: Annotated[Path | None, typer.Option(help="The authority that signed the broker.")] = None
    cert_file: Annotated[Path | None, typer.Option(help="A client certificate.")] = None
    key_file: Annotated[Path | None, typer.Option(help="The client certificate's key.")] = None

    def config(self) -> "MqttConfig":
        from pydantic import ValidationError

        from rimsight.settings_mistakes import reason
        from rimsight.station.config import MqttConfig

        settings = asdict(self)
        url = settings.pop("broker")
        try:
            return MqttConfig(url=_LOCAL_BROKER if url is None else url, **settings)
        except ValidationError as error:
            mistake = error.errors()[0]
            options = [f"--{'broker' if key == 'url' else key}: ".replace("_", "-") for key in mistake["loc"]]
            raise ConfigError(f"{''.join(options)}{reason(mistake)}.") from None


def with_broker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Fills a command's first parameter with BrokerOptions, since typer has no groups of options."""
    _, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(BrokerOptions).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(BrokerOptions(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
