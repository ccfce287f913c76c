"""What was evaluated, and on what: the fields that every summary has."""

from pathlib import Path

from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import ModelIdentity, printable
from rimsight.inspection.runtime import Provider
from rimsight.model.manifest import Method, Precision
from rimsight_export.evaluation.proportion import Figures


class Heading(Figures):
    model: ModelIdentity
    method: Method
    precision: Precision
    provider: Provider
    data: str
    pictures: int


def heading_of(inspector: Inspector, data: Path, pictures: int) -> Heading:
    return Heading(
        model=inspector.model,
        method=inspector.manifest.method,
        precision=inspector.precision,
        provider=inspector.provider,
        data=printable(data),
        pictures=pictures,
    )
