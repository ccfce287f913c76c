"""One look for every plot.

Names stay out of plots, where matplotlib would read `$` as mathematics and lack glyphs for many scripts.
A plot shows a class's number, and the page gives its name.
"""

import io
from collections.abc import Callable

from matplotlib import colormaps, style
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from rimsight_export.evaluation.report.page import data_uri

INK = "#1c2530"
MUTED = "#5d6b7a"
_STYLE = {
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#b9c2cc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8ecf0",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "svg.hashsalt": "rimsight",
}


def plot(draw: Callable[[Figure], None], width: float, height: float) -> str:
    """A data URI of what `draw` puts on a figure of this size in inches, whatever the user's matplotlibrc."""
    buffer = io.BytesIO()
    with style.context(["default", _STYLE]):
        figure = Figure((width, height), layout="constrained")
        draw(figure)
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_uri("image/svg+xml", buffer.getvalue())


def class_colour(number: int) -> str:
    """Numbers count from 1. The palette pairs each hue with its tint, and the hues are used first."""
    turn, hue = divmod(number - 1, 10)
    return to_hex(colormaps["tab20"](2 * hue + turn % 2))
