"""`rimsight teach`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import (
    AttributesOption,
    BitDepthOption,
    IgnoreOption,
    ModelArgument,
    OutOption,
    RoiOption,
    UnlabelledOption,
)


def teach(
    model: ModelArgument,
    out: OutOption,
    attributes: AttributesOption = None,
    examples: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Class folders, with one or more pictures each.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The filled-in answers.csv from `rimsight discover`.")
    ] = None,
    unlabelled: UnlabelledOption = None,
    roi: RoiOption = None,
    ignore: IgnoreOption = None,
    bit_depth: BitDepthOption = None,
) -> None:
    """Teach a copy of a model new rows or pictures."""
    from rimsight.inspection.settings import InspectionSettings
    from rimsight.learning.teaching import Lesson, teach_model
    from rimsight.settings_file import from_options

    settings = from_options(InspectionSettings, roi=roi, ignore=ignore, bit_depth=bit_depth)
    teach_model(model, out, Lesson(attributes, examples, answers, unlabelled), settings)
