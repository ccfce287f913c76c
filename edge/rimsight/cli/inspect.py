"""`rimsight inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import JsonOption, ModelArgument, ProviderOption
from rimsight.errors import DataError
from rimsight.inspection.picture_files import PICTURE_SUFFIXES, is_clutter, pictures_under
from rimsight.progress import say


def _expand(paths: list[Path]) -> list[Path]:
    pictures: list[Path] = []
    for path in paths:
        if path.is_dir():
            pictures += pictures_under(path)
        elif not path.exists():
            raise DataError(f"{path} does not exist. Give picture files, or folders that hold them.")
        elif not is_clutter(path.name):
            pictures.append(path)
    if not pictures:
        raise DataError(f"No pictures ({', '.join(PICTURE_SUFFIXES)}) in {', '.join(map(str, paths))}.")
    return pictures


def inspect(
    model: ModelArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    as_json: JsonOption = False,
    provider: ProviderOption = "auto",
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="CPU threads for the network.")] = None,
) -> None:
    """Inspect pictures. Exits with 1 if any result is an error."""
    from rimsight.cli.result_lines import HEADER, table_row
    from rimsight.inspection.inspector import Inspector

    pictures = _expand(paths)
    inspector = Inspector.load(model, provider=provider, threads=threads)
    say(f"{inspector.model.name} v{inspector.model.version}, {inspector.precision} on {inspector.provider}")
    if not as_json:
        print(HEADER)
    any_error = False
    for picture in pictures:
        result = inspector.inspect(picture)
        any_error |= result.verdict == "error"
        print(result.to_json() if as_json else table_row(result), flush=True)
    raise typer.Exit(int(any_error))
