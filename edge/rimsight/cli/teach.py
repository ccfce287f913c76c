"""`rimsight teach`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.local_updates import command_station, describe
from rimsight.cli.options import (
    AttributesOption,
    BitDepthOption,
    IgnoreOption,
    MaskOption,
    RoiOption,
    UnlabelledOption,
)
from rimsight.errors import ConfigError
from rimsight.progress import say


def teach(
    model: Annotated[Path | None, typer.Argument(metavar="MODEL", help="A model file.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="The model file to write.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Teach this station, in place of MODEL and --out.")
    ] = None,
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
    mask: MaskOption = None,
    bit_depth: BitDepthOption = None,
) -> None:
    """Teach new rows or pictures to a copy of a model, or to a station."""
    from rimsight.inspection.settings import InspectionSettings
    from rimsight.learning.teaching import Lesson, read_material, teach_model
    from rimsight.settings_file import from_options

    lesson = Lesson(attributes, examples, answers, unlabelled)
    if model and out and not config:
        settings = from_options(InspectionSettings, roi=roi, ignore=ignore, mask=mask, bit_depth=bit_depth)
        teach_model(model, out, lesson, settings)
    elif config and not (model or out or roi or ignore or mask or bit_depth):
        from rimsight.station.config import load_config
        from rimsight.updates.lesson_folders import new_folder
        from rimsight.updates.lessons import write_lesson

        station = load_config(config)
        material = read_material(lesson, station.inspection)
        with new_folder(station.lessons_dir) as folder:
            write_lesson(folder, material)
            answer = command_station(config, action="teach", lesson=folder.name)
        for line in [*answer.learnt, describe(answer)[0]]:
            say(line)
    else:
        raise ConfigError(
            "Give MODEL and --out. Or give only --config, which has a station's model and masks."
        )
