"""A Summary for the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from rimsight.progress import as_text
from rimsight_export.evaluation.proportion import Proportion, percent
from rimsight_export.evaluation.summary import Summary


def summary_text(summary: Summary) -> str:
    bounds = f"{summary.confidence_level:.0%} bounds"
    overall = {"all known classes": summary.accuracy, "called unknown": summary.unknown}
    blocks = [
        _table(
            ("class", "basis", "right", "accuracy", bounds, "unknown", "errors"),
            [
                (name, c.basis, *_cells(c.accuracy), c.unknown, c.errors)
                for name, c in summary.classes.items()
            ],
        ),
        _table(
            ("not in the model", "unknown", "share", bounds, "errors"),
            [(name, *_cells(s.unknown), s.errors) for name, s in summary.strangers.items()],
        ),
        _table(
            ("basis of answer", "right", "accuracy", bounds, "confidence", "ECE"),
            [
                (basis, *_cells(c.accuracy), percent(c.mean_confidence), f"{c.ece:.3f}")
                for basis, c in summary.calibration.items()
            ],
        ),
        _table(("could not be inspected",), [(f"{e.picture}: {e.error}",) for e in summary.errors]),
        _table(("classes with no pictures here",), [(label,) for label in summary.untested_classes]),
        _table(
            ("overall", "pictures", "share", bounds),
            [(name, *_cells(share)) for name, share in overall.items() if share],
        ),
        f"GS {percent(summary.gs)}   GU {percent(summary.gu)}   H {percent(summary.h)}",
    ]
    return "\n\n".join(filter(None, blocks))


def _cells(share: Proportion) -> tuple[str, str, str]:
    return (
        f"{share.count}/{share.total}",
        percent(share.value),
        f"{percent(share.low)} to {percent(share.high)}",
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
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
