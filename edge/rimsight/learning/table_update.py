"""Adding rows to a model's attribute table, or correcting them."""

import numpy as np

from rimsight.errors import TableError
from rimsight.learning.attribute_table import AttributeTable, refuse_equal_rows
from rimsight.learning.description_fit import MappedTable
from rimsight.learning.table_mapping import map_table


def with_rows(known: MappedTable, graph: bytes, new: AttributeTable) -> MappedTable:
    """`new` may be the whole table or a few rows of it, with its columns in any order."""
    if added := [name for name in new.attributes if name not in known.attributes]:
        raise TableError(
            f"The model has no column {', '.join(map(repr, added))}; it has {', '.join(known.attributes)}. "
            "To add a column, train again."
        )
    if missing := [name for name in known.attributes if name not in new.attributes]:
        raise TableError(f"The table lacks the model's columns {', '.join(map(repr, missing))}. Add them.")
    old_rows = dict(zip(known.labels, known.rows, strict=True))
    in_order = new.rows[:, [new.attributes.index(name) for name in known.attributes]]
    rows = old_rows | dict(zip(new.classes, in_order, strict=True))
    table = AttributeTable(known.attributes, tuple(rows), np.stack(list(rows.values())))
    refuse_equal_rows(table.classes, table.rows)
    held_out = {
        label: (known.folds[row], known.blind_prototypes[row])
        for row, label in enumerate(known.labels)
        if np.array_equal(rows[label], old_rows[label])
    }
    return map_table(table, graph, known.reader, held_out)
