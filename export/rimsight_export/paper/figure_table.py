"""Figures as plain text."""

from collections.abc import Mapping

from rimsight_export.paper.rungs import Figures

_HEADINGS = ("TU", "GS", "GU", "H", "hubness", "lambda_r", "rho", "gamma")


def rung_tables(rungs: Mapping[str, Mapping[str, Figures]]) -> str:
    return "\n\n".join(_table(f"{kind} values", figures) for kind, figures in rungs.items())


def sweep_table(sweep: Mapping[float, Figures]) -> str:
    return _table("sweep of rho", {f"DEM+R {rho:g}" if rho else "DEM": row for rho, row in sweep.items()})


def _table(title: str, rows: Mapping[str, Figures]) -> str:
    lines = [(title, _HEADINGS), *((name, _cells(figures)) for name, figures in rows.items())]
    return "\n".join(f"{name:<15}" + "".join(f"{cell:>9}" for cell in cells) for name, cells in lines)


def _cells(row: Figures) -> tuple[str, ...]:
    percentages = (f"{100 * accuracy:.1f}" for accuracy in (row.tu, row.gs, row.gu, row.h))
    return *percentages, f"{row.hubness:.2f}", f"{row.decay:.2g}", f"{row.rho:.3g}", f"{row.gamma:.2f}"
