"""`rimsight train`. This module is imported for --help, so torch loads only inside the command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rimsight.cli.options import AttributesOption, OutOption, UnlabelledOption
from rimsight_export.extras import require_extra
from rimsight_export.presets import DEFAULT_PRESET, PresetName


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder with a subfolder for each class.")],
    out: OutOption,
    attributes: AttributesOption = None,
    unlabelled: UnlabelledOption = None,
    preset: Annotated[PresetName, typer.Option(help="The backbone and its input size.")] = DEFAULT_PRESET,
    method: Annotated[Literal["default", "paper"], typer.Option(help="How defects are named.")] = "default",
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="A timm network to use instead of the preset's.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The backbone's weights, for a site with no internet.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The model's name in results. Default: DATA's name.")
    ] = None,
    version: Annotated[int, typer.Option(min=1, help="The model's version in results.")] = 1,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds all that is random.")] = 0,
) -> None:
    """Train a model from folders of pictures and an attribute table."""
    require_extra("export")
    from rimsight_export.training import TrainOptions, train_model

    train_model(
        TrainOptions(
            data, out, attributes, unlabelled, preset, method, backbone, weights, name, version, seed
        )
    )
