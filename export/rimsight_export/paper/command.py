"""`rimsight reproduce`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import JsonOption
from rimsight_export.extras import require_extra


def reproduce(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Holds res101.mat and att_splits.mat.")],
    sweep: Annotated[bool, typer.Option("--sweep", help="Also run the paper's sweep of rho.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Rerun the hub paper's tables on a zero-shot benchmark, such as aPY."""
    require_extra("export")
    from rich.console import Console

    from rimsight_export.paper.benchmark_files import read_benchmark
    from rimsight_export.paper.figure_table import rung_tables, sweep_table
    from rimsight_export.paper.hyperparameters import APY
    from rimsight_export.paper.rungs import run_rungs, sweep_rho

    with Console(stderr=True).status("Running the paper's method"):
        split = read_benchmark(folder)
        rungs = run_rungs(split, APY)
        swept = sweep_rho(split, APY) if sweep else {}
    if as_json:
        print(json.dumps({**rungs, "sweep": list(swept.values())}, default=asdict))
        return
    print(rung_tables(rungs))
    if sweep:
        print(f"\n{sweep_table(swept)}")
    print("\nAs in the paper, the rungs with A adapt on the test pictures that are known to be unseen.")
