"""Running an attribute table through a model's attribute-to-feature map."""

from collections.abc import Mapping

import numpy as np

from rimsight.inspection.runtime import open_session
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.description_fit import MappedTable
from rimsight.vision.arrays import Floats
from rimsight.vision.descriptions import TraitReader

MAP_INPUT = "attributes"


def run_map(graph: bytes, rows: Floats) -> Floats:
    return np.asarray(open_session(graph, threads=1).run(None, {MAP_INPUT: rows})[0])


def map_table(
    table: AttributeTable, graph: bytes, reader: TraitReader, blind: Mapping[str, Floats]
) -> MappedTable:
    """`blind` is needed for the classes that the map was fitted on; any other is blind already."""
    width = len(table.attributes)
    probes = np.concatenate([np.zeros((1, width)), np.eye(width), table.rows], dtype=np.float32)
    origin, moved, prototypes = np.split(run_map(graph, probes), [1, 1 + width])
    blind_prototypes = np.array([blind.get(c, p) for c, p in zip(table.classes, prototypes, strict=True)])
    return MappedTable(
        table.attributes, table.classes, table.rows, reader, moved - origin, prototypes, blind_prototypes
    )
