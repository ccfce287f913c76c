"""Seen against unseen accuracy, as gamma moves away from its fitted value."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from numpy.typing import NDArray

from rimsight.vision.naming import UNKNOWN
from rimsight_export.evaluation.answers import Answer, Answers
from rimsight_export.evaluation.report.plots import INK, MUTED, plot
from rimsight_export.evaluation.report.sampling import balanced_sample
from rimsight_export.evaluation.summary import zero_shot_scores

MOST_PICTURES = 1000
FITTED = 10
# From half the fitted gamma to twice it, closest together where the curves turn.
_STEPS = np.arange(-FITTED, FITTED + 1) / FITTED
_FACTORS = 2 ** (np.sign(_STEPS) * np.abs(_STEPS) ** 1.5)


@dataclass(frozen=True)
class TradeOff:
    """Each curve has a value for each gamma, or is all NaN if it has no pictures."""

    pictures: int
    gammas: NDArray[np.float64]
    gs: NDArray[np.float64]
    gu: NDArray[np.float64]
    h: NDArray[np.float64]
    strangers_unknown: NDArray[np.float64]


def sweep_gamma(answers: Answers) -> TradeOff:
    sample = balanced_sample(answers.named, MOST_PICTURES)
    gammas = answers.inspector.engine.recogniser.gamma * _FACTORS
    curves = np.array([_scores_at(float(gamma), answers, sample) for gamma in gammas], float).T
    return TradeOff(len(sample), gammas, *curves)


def _scores_at(gamma: float, answers: Answers, sample: list[Answer]) -> list[float | None]:
    recogniser = replace(answers.inspector.engine.recogniser, gamma=gamma)
    pairs = [(answer.expected, recogniser.name(answer.features).label) for answer in sample]
    strangers = [name == UNKNOWN for expected, name in pairs if expected == UNKNOWN]
    scores = zero_shot_scores([pair for pair in pairs if pair[0] != UNKNOWN], answers.unseen)
    return [*scores, float(np.mean(strangers)) if strangers else None]


def plot_trade_off(trade_off: TradeOff) -> str:
    def draw(figure: Figure) -> None:
        if np.isnan(trade_off.h).all():
            _draw_curves(figure.subplots(), trade_off)
        else:
            curves, frontier = figure.subplots(1, 2, width_ratios=(3, 2))
            _draw_curves(curves, trade_off)
            _draw_frontier(frontier, trade_off)
        figure.legend(loc="outside upper left", ncols=5)

    return plot(draw, 10.5, 3.9)


def _draw_curves(axes: Axes, trade_off: TradeOff) -> None:
    gammas = trade_off.gammas
    for values, label, colour in (
        (trade_off.gs, "GS (seen)", "#1f66a8"),
        (trade_off.gu, "GU (unseen)", "#d9822b"),
        (trade_off.h, "H", INK),
        (trade_off.strangers_unknown, "not in the model, called unknown", "#8a63b8"),
    ):
        if not np.isnan(values).all():
            axes.plot(gammas, values, label=label, color=colour, marker="o", markevery=[FITTED])
    axes.axvline(gammas[FITTED], color=MUTED, linestyle="--", linewidth=1, label="fitted gamma")
    axes.set(xscale="log", xlabel="gamma", ylabel="right", ylim=(-0.03, 1.03))
    ticks = np.geomspace(gammas[0], gammas[-1], 7)
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_frontier(axes: Axes, trade_off: TradeOff) -> None:
    axes.plot(trade_off.gs, trade_off.gu, color=INK, marker="o", markevery=[FITTED])
    fitted = trade_off.gs[FITTED], trade_off.gu[FITTED]
    axes.annotate("fitted", fitted, (-7, -13), textcoords="offset points", ha="right")
    axes.set(xlabel="GS (seen)", ylabel="GU (unseen)", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
