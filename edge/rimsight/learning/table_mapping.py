"""Running an attribute table through a model's attribute-to-feature map."""

from collections.abc import Mapping

import numpy as np

from rimsight.inspection.runtime import open_session
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.description_fit import NEVER_SEEN, MappedTable
from rimsight.vision.arrays import Floats
from rimsight.vision.descriptions import TraitReader

MAP_INPUT = "attributes"


def run_map(graph: bytes, rows: Floats) -> Floats:
    return np.asarray(open_session(graph, threads=1).run(None, {MAP_INPUT: rows})[0])


def map_table(
    table: AttributeTable, graph: bytes, reader: TraitReader, held_out: Mapping[str, tuple[int, Floats]]
) -> MappedTable:
    """`held_out` has the fold and the blind prototype of each class that the map was fitted on."""
    width = len(table.attributes)
    probes = np.concatenate([np.zeros((1, width)), np.eye(width), table.rows], dtype=np.float32)
    origin, moved, prototypes = np.split(run_map(graph, probes), [1, 1 + width])
    folds, blind = zip(
        *(held_out.get(label, (NEVER_SEEN, p)) for label, p in zip(table.classes, prototypes, strict=True)),
        strict=True,
    )
    return MappedTable(
        table.attributes,
        table.classes,
        table.rows,
        reader,
        moved - origin,
        prototypes,
        np.array(blind),
        np.array(folds),
    )
