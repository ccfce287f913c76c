"""The acceptance figures for the terminal."""

from typing import get_args

from rimsight.inspection.result import Verdict
from rimsight_export.evaluation.acceptance.figures import Acceptance, Recall
from rimsight_export.evaluation.proportion import Proportion, percent
from rimsight_export.evaluation.text_table import share_cells, table


def acceptance_text(figures: Acceptance) -> str:
    bounds = f"{figures.confidence_level:.0%} bounds"
    verdicts = {"good": figures.good, "defective": figures.defective}
    overall = {
        "escapes": figures.escapes,
        "false rejects": figures.false_rejects,
        "first box on the defect": figures.located,
        "first defect named rightly": figures.named,
    }
    roc = figures.roc
    blocks = [
        table(
            ("parts", *get_args(Verdict)),
            [
                (kind, *(got.get(verdict, 0) for verdict in get_args(Verdict)))
                for kind, got in verdicts.items()
            ],
        ),
        _recall_table("class", figures.classes, bounds),
        _recall_table("largest defect", figures.sizes, bounds),
        table(
            ("regions", "precision", "recall"),
            [(label, _brief(r.precision), _brief(r.recall)) for label, r in figures.regions.items()],
        ),
        table(("could not be inspected",), [(f"{e.picture}: {e.error}",) for e in figures.errors]),
        table(
            ("overall", "parts", "share", bounds),
            [(name, *(share_cells(share) if share else ("", "n/a", ""))) for name, share in overall.items()],
        ),
        f"AUROC {roc.auroc:.3f}   caught at 5% false rejects {percent(roc.caught_at_5_percent)}"
        if roc
        else "AUROC n/a: it needs scores of both good and defective parts.",
        "The bounds assume independent parts: several shots of one part make them too narrow.",
    ]
    return "\n\n".join(filter(None, blocks))


def _recall_table(heading: str, groups: dict[str, Recall], bounds: str) -> str:
    return table(
        (heading, "caught", "recall", bounds, "located", "named"),
        [(name, *share_cells(g.caught), _brief(g.located), _brief(g.named)) for name, g in groups.items()],
    )


def _brief(share: Proportion | None) -> str:
    return f"{share.count}/{share.total} {percent(share.value):>6}" if share else "n/a"
