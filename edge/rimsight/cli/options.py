"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `rimsight train`.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
ProviderOption = Annotated[
    Literal["auto", "cpu", "cuda", "tensorrt"], typer.Option(help="Where the network runs.")
]
