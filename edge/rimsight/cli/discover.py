"""`rimsight discover`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rimsight import limits
from rimsight.cli.options import (
    BitDepthOption,
    IgnoreOption,
    JsonOption,
    MaskOption,
    ModelArgument,
    RoiOption,
)
from rimsight.progress import as_text


def discover(
    model: ModelArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Unsorted pictures.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the contact sheet and the answer form go.")
    ] = Path("discovered"),
    groups: Annotated[
        int | None,
        typer.Option(min=1, max=limits.GROUPS, help="How many to make. Default: as many as look different."),
    ] = None,
    roi: RoiOption = None,
    ignore: IgnoreOption = None,
    mask: MaskOption = None,
    bit_depth: BitDepthOption = None,
    as_json: JsonOption = False,
) -> None:
    """Group unrecognised defects, with one picture of each to confirm."""
    from rimsight.inspection.settings import InspectionSettings
    from rimsight.learning.discovery import discover_groups
    from rimsight.settings_file import from_options

    settings = from_options(InspectionSettings, roi=roi, ignore=ignore, mask=mask, bit_depth=bit_depth)
    found = discover_groups(model, folder, out, groups, settings)
    if found and not as_json:
        print(f"{'GROUP':>5} {'PICTURES':>8}  {'PERHAPS':<34} CONFIRM")
    for group in found:
        paths = [str(folder / name) for name in group.pictures]
        if as_json:
            suggestion = group.suggestion or None
            print(
                json.dumps(
                    {"group": group.number, "suggestion": suggestion, "picture": paths[0], "pictures": paths}
                )
            )
        else:
            print(as_text(f"{group.number:>5} {len(paths):>8}  {group.suggestion or '-':<34} {paths[0]}"))
