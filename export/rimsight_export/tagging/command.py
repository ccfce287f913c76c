"""`rimsight train-tags`. This module is imported for --help, so torch loads only inside the command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rimsight.cli.options import OutOption
from rimsight_export.command_options import BackboneOption, SeedOption, WeightsOption
from rimsight_export.extras import require_extra
from rimsight_export.tagging.options import (
    DEFAULT_TAG_PRESET,
    DETAIL,
    PrecisionChoice,
    TagOptions,
    TagPresetName,
)


def train_tags(
    tags: Annotated[
        Path,
        typer.Argument(
            metavar="TAGS", help="A table with the columns image and tags, or a folder of annotated frames."
        ),
    ],
    out: OutOption,
    base: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="A model to add the tagger to. It is not changed.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Mask PNGs of a folder's frames, in class folders.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Give each picture this many tags, not just the likely ones.")
    ] = None,
    preset: Annotated[
        TagPresetName, typer.Option(help="The backbone and its input size.")
    ] = DEFAULT_TAG_PRESET,
    method: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: its own features and taggers, and no network.")
    ] = "default",
    taggers: Annotated[
        str, typer.Option(metavar="LIST", help="Some of transfer,ranking,regression,spotter.")
    ] = "",
    backbone: BackboneOption = None,
    weights: WeightsOption = None,
    detail_weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"The same for the spotter's {DETAIL.backbone}.")
    ] = None,
    precision: Annotated[
        PrecisionChoice, typer.Option(help="int8 alone trains sooner, but has no fallback.")
    ] = "both",
    name: Annotated[
        str | None, typer.Option(help="The model's name in results. Default: the base's, or --out's.")
    ] = None,
    version: Annotated[
        int | None, typer.Option(min=1, help="The model's version. Default: the base's plus 1, or 1.")
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Train a tagger, and a captioner if the table has captions."""
    require_extra("export")
    options = TagOptions(
        tags=tags,
        out=out,
        base=base,
        masks=masks,
        preset=preset,
        method=method,
        taggers=tuple(taggers.replace(",", " ").split()),
        count=count,
        backbone=backbone,
        weights=weights,
        detail_weights=detail_weights,
        precision=precision,
        name=name,
        version=version,
        seed=seed,
    )
    from rimsight_export.tagging.training import train_tagger

    train_tagger(options)
