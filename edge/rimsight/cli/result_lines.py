"""Results as rows of a table that can be printed while they arrive."""

from rimsight.inspection.result import Result
from rimsight.progress import as_text

HEADER = f"{'VERDICT':<10} {'DEFECT':<34} {'BASIS':<9} {'CONF':>5} {'MS':>7}  SOURCE"


def table_row(result: Result) -> str:
    label, basis, confidence = "-", "-", "-"
    if result.defects:
        first, others = result.defects[0], len(result.defects) - 1
        label = first.label + (f" (+{others})" if others else "")
        basis, confidence = first.basis, f"{first.confidence:.2f}"
    source = (result.source or "-") + (f": {result.error}" if result.error else "")
    source += f" [{', '.join(tag.tag for tag in result.tags)}]" if result.tags else ""
    source += f' "{result.caption}"' if result.caption else ""
    milliseconds = result.timing_ms.get("total", 0.0)
    return as_text(
        f"{result.verdict:<10} {label:<34} {basis:<9} {confidence:>5} {milliseconds:>7.1f}  {source}"
    )
