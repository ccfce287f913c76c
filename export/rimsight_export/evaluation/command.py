"""`rimsight evaluate`. This module is imported for --help, and only --report needs the export extra."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rimsight.cli.options import JsonOption, ModelArgument, ProviderOption
from rimsight.errors import RimsightError
from rimsight.progress import say
from rimsight_export.extras import require_extra

if TYPE_CHECKING:
    from rimsight.inspection.runtime import ProviderChoice
    from rimsight_export.evaluation.acceptance.summary import AcceptanceSummary
    from rimsight_export.evaluation.summary import Summary


def evaluate(
    model: ModelArgument,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Pictures in class folders, or with annotations.")
    ],
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Mask PNGs, with a subfolder for each class.")
    ] = None,
    as_json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with plots and pictures.")
    ] = None,
    provider: ProviderOption = "auto",
) -> None:
    """Measure how well a model judges parts and names defects, on pictures whose truth is known."""
    from rimsight.model.archive import open_model

    if report is not None:
        require_extra("export")
        from rimsight_export.evaluation.report.page import check_report_path

        check_report_path(report)
    with open_model(model) as file:
        judges_frames = file.manifest.detector is not None
    if judges_frames:
        _evaluate_frames(model, data, masks, as_json, report, provider)
    elif masks is not None:
        raise RimsightError(f"{model} names defect crops, and finds no regions. Leave out --masks.")
    else:
        _evaluate_crops(model, data, as_json, report, provider)
    if report is not None:
        say(f"Wrote {report}.")


def _evaluate_frames(
    model: Path,
    data: Path,
    masks: Path | None,
    as_json: bool,
    report: Path | None,
    provider: "ProviderChoice",
) -> None:
    from rimsight_export.evaluation.acceptance.summary import summarise_trial
    from rimsight_export.evaluation.acceptance.text import acceptance_text
    from rimsight_export.evaluation.acceptance.trial import run_trial

    trial = run_trial(model, data, masks, provider)
    summary = summarise_trial(trial)
    _show(summary, summary.model_dump_json() if as_json else acceptance_text(summary))
    if report is not None:
        from rimsight_export.evaluation.report.acceptance_report import write_acceptance_report

        say("Drawing the report.")
        write_acceptance_report(report, trial, summary)


def _evaluate_crops(
    model: Path, data: Path, as_json: bool, report: Path | None, provider: "ProviderChoice"
) -> None:
    from rimsight_export.evaluation.answers import collect_answers
    from rimsight_export.evaluation.caveats import with_warnings
    from rimsight_export.evaluation.summary import summarise
    from rimsight_export.evaluation.summary_text import summary_text

    answers = collect_answers(model, data, provider)
    summary = with_warnings(summarise(answers))
    _show(summary, summary.model_dump_json() if as_json else summary_text(summary))
    if report is not None:
        from rimsight_export.evaluation.report.naming_report import write_naming_report

        say("Drawing the report.")
        write_naming_report(report, answers, summary)


def _show(summary: "Summary | AcceptanceSummary", figures: str) -> None:
    say(f"{summary.model.name} v{summary.model.version}, {summary.precision} on {summary.provider}")
    print(figures, flush=True)
    for warning in summary.warnings:
        say(f"Warning: {warning}")
