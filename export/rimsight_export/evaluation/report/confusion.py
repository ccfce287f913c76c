"""Which names the pictures of each folder got."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rimsight.vision.naming import UNKNOWN
from rimsight_export.evaluation.summary import ERROR

MOST_ROWS = 50
MOST_CLASS_COLUMNS = 56
OTHER = "(other)"


@dataclass(frozen=True)
class Cell:
    count: int
    share: float  # of its row
    right: bool


@dataclass(frozen=True)
class Confusion:
    columns: list[str]
    rows: dict[str, list[Cell]]
    rows_left_out: int


def confusion_of(given: Mapping[str, list[str]], known: Collection[str]) -> Confusion:
    """Of many folders, the worst are kept, and names that they seldom got share the column OTHER."""
    expected = {label: label if label in known else UNKNOWN for label in given}
    worst = sorted(given, key=lambda label: given[label].count(expected[label]) / len(given[label]))
    labels = sorted(worst[:MOST_ROWS], key=lambda label: (label not in known, label))
    got = Counter(name for label in labels for name in given[label])
    wanted = dict.fromkeys([*labels, *(name for name, _ in got.most_common())])
    classes = [name for name in wanted if name in known]
    columns = [
        *classes[:MOST_CLASS_COLUMNS],
        *[OTHER] * (len(classes) > MOST_CLASS_COLUMNS),
        UNKNOWN,
        *[ERROR] * (ERROR in got),
    ]
    rows = {}
    for label in labels:
        counts = Counter(name if name in columns else OTHER for name in given[label])
        rows[label] = [
            Cell(counts[name], counts[name] / len(given[label]), name == expected[label]) for name in columns
        ]
    return Confusion(columns, rows, len(given) - len(labels))
