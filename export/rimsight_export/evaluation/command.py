"""`rimsight evaluate`. This module is imported for --help, and only --report needs the export extra."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import JsonOption, ModelArgument, ProviderOption
from rimsight.progress import say
from rimsight_export.extras import require_extra


def evaluate(
    model: ModelArgument,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder with a subfolder for each class.")],
    as_json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with plots and pictures.")
    ] = None,
    provider: ProviderOption = "auto",
) -> None:
    """Measure how well a model names pictures whose classes are known."""
    from rimsight_export.evaluation.answers import collect_answers
    from rimsight_export.evaluation.caveats import with_warnings
    from rimsight_export.evaluation.summary import summarise
    from rimsight_export.evaluation.summary_text import summary_text

    if report is not None:
        require_extra("export")
        from rimsight_export.evaluation.report.page import check_report_path

        check_report_path(report)
    answers = collect_answers(model, data, provider)
    summary = with_warnings(summarise(answers))
    say(f"{summary.model.name} v{summary.model.version}, {summary.precision} on {summary.provider}")
    print(summary.model_dump_json() if as_json else summary_text(summary), flush=True)
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    if report is not None:
        from rimsight_export.evaluation.report.naming_report import write_naming_report

        say("Drawing the report.")
        write_naming_report(report, answers, summary)
        say(f"Wrote {report}.")
