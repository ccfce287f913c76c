"""`rimsight inspect`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import (
    BitDepthOption,
    IgnoreOption,
    JsonOption,
    MaskOption,
    ModelArgument,
    ProviderOption,
    RoiOption,
)
from rimsight.errors import DataError
from rimsight.inspection.picture_files import PICTURE_SUFFIXES, is_clutter, pictures_under
from rimsight.progress import say

_MOST_WORKERS = 8  # each holds a whole picture
_OVERLAY = ".overlay.png"


def expand_paths(paths: list[Path]) -> list[Path]:
    pictures: list[Path] = []
    for path in paths:
        if path.is_dir():
            pictures += (found for found in pictures_under(path) if not found.name.endswith(_OVERLAY))
        elif not path.exists():
            raise DataError(f"{path} does not exist. Give picture files, or folders that hold them.")
        elif not is_clutter(path.name):
            pictures.append(path)
    if not pictures:
        raise DataError(f"No pictures ({', '.join(PICTURE_SUFFIXES)}) in {', '.join(map(str, paths))}.")
    return pictures


def _overlay_names(pictures: list[Path]) -> Iterator[str]:
    """Pictures from different folders may share a name."""
    taken: set[str] = set()
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for stem in (picture.stem for picture in pictures):
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{_OVERLAY}" for number in numbers[stem])
        taken.add(name := next(name for name in names if name not in taken))
        yield name


def inspect(
    model: ModelArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Pictures, or folders of them.")],
    as_json: JsonOption = False,
    overlays: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each picture's defects and heat map here.")
    ] = None,
    roi: RoiOption = None,
    ignore: IgnoreOption = None,
    mask: MaskOption = None,
    most_hidden: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="A part hidden past this is an error. Default: 0.05."),
    ] = None,
    mask_glare: Annotated[
        bool, typer.Option("--mask-glare", help="Keep large glare out of names and tags.")
    ] = False,
    bit_depth: BitDepthOption = None,
    mm_per_pixel: Annotated[float | None, typer.Option(help="Gives each defect an area in mm².")] = None,
    provider: ProviderOption = "auto",
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="CPU threads for one picture.")] = None,
) -> None:
    """Inspect pictures. Exits with 1 if any result is an error."""
    from rimsight.cli.result_lines import HEADER, table_row
    from rimsight.inspection.inspector import Inspector
    from rimsight.inspection.overlay import draw_overlay
    from rimsight.inspection.parallel import in_parallel
    from rimsight.inspection.result import Result
    from rimsight.inspection.runtime import usable_cores
    from rimsight.inspection.settings import InspectionSettings
    from rimsight.settings_file import from_options

    pictures = expand_paths(paths)
    settings = from_options(
        InspectionSettings,
        roi=roi,
        ignore=ignore,
        mask=mask,
        most_hidden=most_hidden,
        mask_glare=mask_glare,
        bit_depth=bit_depth,
        mm_per_pixel=mm_per_pixel,
    )
    workers = max(min(len(pictures), usable_cores() // (threads or 1), _MOST_WORKERS), 1)
    inspector = Inspector.load(model, provider, threads or (1 if workers > 1 else None), settings)
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
    say(f"{inspector.model.name} v{inspector.model.version}, {inspector.precision} on {inspector.provider}")

    def examine(job: tuple[Path, str]) -> Result:
        picture, overlay_name = job
        inspection = inspector.examine(picture)
        if overlays and inspection.picture:
            overlay = draw_overlay(inspection.picture, inspection.margin, inspection.result)
            overlay.save(overlays / overlay_name, compress_level=1)
        return inspection.result

    if not as_json:
        print(HEADER)
    any_error = False
    for result in in_parallel(examine, zip(pictures, _overlay_names(pictures), strict=True), workers):
        any_error |= result.verdict == "error"
        print(result.to_json() if as_json else table_row(result), flush=True)
    raise typer.Exit(int(any_error))
