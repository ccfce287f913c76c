"""`rimsight train`. This module is imported for --help, so torch loads only inside the command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rimsight.cli.options import AttributesOption, OutOption, UnlabelledOption
from rimsight.errors import ConfigError
from rimsight_export.command_options import BackboneOption, SeedOption, WeightsOption
from rimsight_export.extras import require_extra
from rimsight_export.presets import DEFAULT_PRESET, PresetName
from rimsight_export.training_options import DEFAULT_FALSE_REJECTS, DEFAULT_STEPS, TrainOptions

_MOST_FALSE_REJECTS = 0.3


def _rate(text: str) -> float:
    """A bare 0.5 or 2 is refused, since it may or may not be meant as a percentage."""
    number = text.replace(",", ".").strip()
    try:
        rate = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        rate = 0
    if not 0 < rate <= _MOST_FALSE_REJECTS:
        raise ConfigError(
            f"--false-rejects: write a rate up to {_MOST_FALSE_REJECTS:.0%} as 2% or 0.02, not {text!r}."
        )
    return rate


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Pictures in class folders, or annotated.")],
    out: OutOption,
    attributes: AttributesOption = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Mask PNGs of the defective frames, in class folders.")
    ] = None,
    unlabelled: UnlabelledOption = None,
    false_rejects: Annotated[
        str, typer.Option(metavar="RATE", help="The share of good parts that may fail, as 2% or 0.02.")
    ] = f"{DEFAULT_FALSE_REJECTS:.0%}",
    steps: Annotated[
        int, typer.Option(min=20, max=10**6, help="How long a detector trains.")
    ] = DEFAULT_STEPS,
    preset: Annotated[PresetName, typer.Option(help="The backbone and its input size.")] = DEFAULT_PRESET,
    method: Annotated[Literal["default", "paper"], typer.Option(help="How defects are named.")] = "default",
    backbone: BackboneOption = None,
    weights: WeightsOption = None,
    name: Annotated[
        str | None, typer.Option(help="The model's name in results. Default: DATA's name.")
    ] = None,
    version: Annotated[int, typer.Option(min=1, help="The model's version in results.")] = 1,
    seed: SeedOption = 0,
) -> None:
    """Train a model from folders of pictures and an attribute table."""
    require_extra("export")
    options = TrainOptions(
        data=data,
        out=out,
        attributes=attributes,
        masks=masks,
        unlabelled=unlabelled,
        preset=preset,
        method=method,
        backbone=backbone,
        weights=weights,
        false_rejects=_rate(false_rejects),
        steps=steps,
        name=name,
        version=version,
        seed=seed,
    )
    from rimsight_export.training import train_model

    train_model(options)
