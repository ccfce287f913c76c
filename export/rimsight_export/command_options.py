"""Options that `train` and `train-tags` share."""

from pathlib import Path
from typing import Annotated

import typer

BackboneOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A timm network to use instead of the preset's.")
]
WeightsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The backbone's weights, for a site with no internet.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds all that is random.")]
