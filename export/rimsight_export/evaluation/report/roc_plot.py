"""The ROC, with the model's own threshold on it."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rimsight_export.evaluation.acceptance.figures import Acceptance
from rimsight_export.evaluation.acceptance.roc import FALSE_REJECT_BUDGET
from rimsight_export.evaluation.report.plots import INK, MUTED, plot

_CLOSE_UP = 0.1  # of false rejects: no line runs beyond it


def plot_roc(figures: Acceptance) -> str | None:
    roc, escapes, rejects = figures.roc, figures.escapes, figures.false_rejects
    if roc is None or escapes is None or rejects is None:
        return None

    def draw(figure: Figure) -> None:
        whole, close_up = figure.subplots(1, 2)
        for axes, widest in ((whole, 1), (close_up, _CLOSE_UP)):
            axes.plot(*zip(*roc.curve, strict=True), color="#1f66a8", label="every threshold")
            axes.axvline(FALSE_REJECT_BUDGET, color=MUTED, ls="--", lw=1, label="5% false rejects")
            axes.errorbar(
                rejects.value,
                1 - escapes.value,
                xerr=[[rejects.value - rejects.low], [rejects.high - rejects.value]],
                yerr=[[escapes.high - escapes.value], [escapes.value - escapes.low]],
                fmt="o",
                color=INK,
                elinewidth=1,
                label="the model's threshold, with its bounds",
            )
            axes.set(xlabel="good parts rejected", ylabel="defective parts caught")
            axes.set(xlim=(-0.02 * widest, 1.02 * widest), ylim=(-0.02, 1.02))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(*whole.get_legend_handles_labels(), loc="outside upper left", ncols=3)

    return plot(draw, 10.5, 4.2)
