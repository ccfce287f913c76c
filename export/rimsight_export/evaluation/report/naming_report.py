"""The report on how well a model names defects."""

from pathlib import Path

from rimsight.vision.levels import Levels
from rimsight.vision.naming import UNKNOWN
from rimsight_export.evaluation.answers import Answer, Answers
from rimsight_export.evaluation.report.confusion import confusion_of
from rimsight_export.evaluation.report.feature_map import map_features, plot_feature_map
from rimsight_export.evaluation.report.page import write_page
from rimsight_export.evaluation.report.plots import class_colour
from rimsight_export.evaluation.report.thumbnails import thumbnail
from rimsight_export.evaluation.report.trade_off import plot_trade_off, sweep_gamma
from rimsight_export.evaluation.summary import Summary, names_given

MISTAKES_SHOWN = 12
STRANGERS_SHOWN = 4


def write_naming_report(path: Path, answers: Answers, summary: Summary) -> None:
    labels = [*summary.classes, *summary.strangers, *summary.untested_classes]
    numbers = {label: number for number, label in enumerate(labels, 1)}
    confusion = confusion_of(names_given(answers), answers.bases)
    mapped = [label for label in labels if label in confusion.rows or label in confusion.columns]
    feature_map = map_features(answers, mapped)
    trade_off = sweep_gamma(answers) if answers.named else None
    mistakes = sorted((a for a in answers.named if not a.right), key=lambda a: -a.naming.confidence)
    # Shown apart, or one folder that the model lacks would crowd out every other mistake.
    misnamed = [answer for answer in mistakes if answer.expected != UNKNOWN]
    named_strangers = [answer for answer in mistakes if answer.expected == UNKNOWN]
    levels = answers.inspector.manifest.levels
    write_page(
        path,
        "naming.html",
        summary=summary,
        numbers=numbers,
        confusion=confusion,
        gamma=answers.inspector.engine.recogniser.gamma,
        trade_off=trade_off,
        trade_off_plot=trade_off and plot_trade_off(trade_off),
        feature_map=feature_map,
        feature_map_plot=feature_map and plot_feature_map(feature_map, numbers),
        map_colours={label: class_colour(numbers[label]) for label in mapped},
        misnamed=_first_with_pictures(misnamed, MISTAKES_SHOWN, levels),
        named_strangers=_first_with_pictures(named_strangers, STRANGERS_SHOWN, levels),
    )


def _first_with_pictures(mistakes: list[Answer], most: int, levels: Levels) -> dict[str, object]:
    return {"total": len(mistakes), "shown": [(a, thumbnail(a.sample.path, levels)) for a in mistakes[:most]]}
