"""A Summary for the terminal."""

from rimsight_export.evaluation.proportion import percent
from rimsight_export.evaluation.summary import Summary
from rimsight_export.evaluation.text_table import share_cells, table


def summary_text(summary: Summary) -> str:
    bounds = f"{summary.confidence_level:.0%} bounds"
    overall = {"all known classes": summary.accuracy, "called unknown": summary.unknown}
    blocks = [
        table(
            ("class", "basis", "right", "accuracy", bounds, "unknown", "errors"),
            [
                (name, c.basis, *share_cells(c.accuracy), c.unknown, c.errors)
                for name, c in summary.classes.items()
            ],
        ),
        table(
            ("not in the model", "unknown", "share", bounds, "errors"),
            [(name, *share_cells(s.unknown), s.errors) for name, s in summary.strangers.items()],
        ),
        table(
            ("basis of answer", "right", "accuracy", bounds, "confidence", "ECE"),
            [
                (basis, *share_cells(c.accuracy), percent(c.mean_confidence), f"{c.ece:.3f}")
                for basis, c in summary.calibration.items()
            ],
        ),
        table(("could not be inspected",), [(f"{e.picture}: {e.error}",) for e in summary.errors]),
        table(("classes with no pictures here",), [(label,) for label in summary.untested_classes]),
        table(
            ("overall", "pictures", "share", bounds),
            [(name, *share_cells(share)) for name, share in overall.items() if share],
        ),
        f"GS {percent(summary.gs)}   GU {percent(summary.gu)}   H {percent(summary.h)}",
    ]
    return "\n\n".join(filter(None, blocks))
