"""`rimsight demo`."""

from pathlib import Path
from typing import Annotated

import typer

from rimsight_export.extras import require_extra

DEMO_STEPS = 400


def demo(
    seconds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop after N seconds of results, instead of at Ctrl-C."),
    ] = None,
    pause: Annotated[
        float, typer.Option(min=0, max=10, metavar="SECONDS", help="Between two hubs. 0 is full speed.")
    ] = 1.0,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this model if it exists. If not, train, and save it here."),
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The default backbone's weights, for sites with no internet."),
    ] = None,
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="Training steps. Fewer are quicker, and less accurate.")
    ] = DEMO_STEPS,
) -> None:
    """Train on synthetic wheel hubs, run a station, and give a tour of its page."""
    require_extra("demo")
    from rimsight_export.demo.tour import run_demo

    run_demo(seconds, pause, model, weights, steps)
