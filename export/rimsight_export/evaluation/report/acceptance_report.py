"""The report on how well a model judges whole frames."""

from pathlib import Path

from rimsight.vision.levels import Levels
from rimsight_export.evaluation.acceptance.overlap import LEAST_IOU
from rimsight_export.evaluation.acceptance.parts import Part, parts_of
from rimsight_export.evaluation.acceptance.summary import AcceptanceSummary
from rimsight_export.evaluation.acceptance.trial import Trial
from rimsight_export.evaluation.report.marked_picture import FOUND_COLOUR, TRUE_COLOUR, marked_picture
from rimsight_export.evaluation.report.page import write_page
from rimsight_export.evaluation.report.roc_plot import plot_roc

ESCAPES_SHOWN = 48
FALSE_REJECTS_SHOWN = 24


def write_acceptance_report(path: Path, trial: Trial, summary: AcceptanceSummary) -> None:
    by_score = sorted(parts_of(trial.frames, trial.results), key=lambda part: part.result.score or 0)
    escapes = [part for part in by_score if part.escaped]
    # Errors have no score, so they come last, and a bad batch of files does not crowd out the rest.
    false_rejects = [part for part in reversed(by_score) if part.falsely_rejected]
    write_page(
        path,
        "acceptance.html",
        summary=summary,
        roc_plot=plot_roc(summary),
        least_iou=LEAST_IOU,
        colours={"true": TRUE_COLOUR, "found": FOUND_COLOUR},
        escapes=_with_pictures(escapes[:ESCAPES_SHOWN], trial.levels),
        false_rejects=_with_pictures(false_rejects[:FALSE_REJECTS_SHOWN], trial.levels),
    )


def _with_pictures(parts: list[Part], levels: Levels) -> list[tuple[Part, str | None]]:
    return [(part, marked_picture(part, levels)) for part in parts]
