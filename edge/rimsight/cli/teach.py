"""`rimsight teach`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import AttributesOption, ModelArgument, OutOption, UnlabelledOption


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
) -> None:
    """Teach a copy of a model new rows or pictures."""
    from rimsight.learning.teaching import Lesson, teach_model

    teach_model(model, out, Lesson(attributes, examples, answers, unlabelled))
