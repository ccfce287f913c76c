"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `rimsight train`.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
ProviderOption = Annotated[
    Literal["auto", "cpu", "cuda", "tensorrt"], typer.Option(help="Where the network runs.")
]
OutOption = Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")]
AttributesOption = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="CSV, TSV or xlsx. A row with no pictures is a described class."),
]
UnlabelledOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Unsorted defect pictures, to adapt described classes to.")
]
RoiOption = Annotated[Path | None, typer.Option(metavar="PNG", help="Look only where this is white.")]
IgnoreOption = Annotated[Path | None, typer.Option(metavar="PNG", help="Skip where this is white.")]
MaskOption = Annotated[
    Path | None, typer.Option(metavar="PNG", help="White where visible, black where hidden.")
]
BitDepthOption = Annotated[
    int | None, typer.Option(metavar="BITS", help="How many bits of its 16-bit frames the camera uses.")
]
ConfigOption = Annotated[Path, typer.Option(metavar="FILE", help="The station's settings, in TOML.")]
KeyOption = Annotated[Path, typer.Option(metavar="FILE", help="A private key from `rimsight keygen`.")]
PassphraseOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file that holds the private key's passphrase.")
]
StationsOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A station. May be repeated.")]
StationsFileOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Stations, one name a line.")]
TimeoutOption = Annotated[
    float, typer.Option(min=0.1, metavar="SECONDS", help="The longest wait for the stations.")
]
