"""Tables for the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from rimsight.progress import as_text
from rimsight_export.evaluation.proportion import Proportion, percent


def share_cells(share: Proportion) -> tuple[str, str, str]:
    return (
        f"{share.count}/{share.total}",
        percent(share.value),
        f"{percent(share.low)} to {percent(share.high)}",
    )


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    if not rows:
        return ""
    lines = [[as_text(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(_line(cells, widths) for cells in lines)


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    # Not str.ljust: a Chinese character takes two columns.
    padding = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
    figures = (pad + cell for pad, cell in zip(padding[1:], cells[1:], strict=True))
    return "  ".join([cells[0] + padding[0], *figures]).rstrip()
