"""Fitting one precision's heads on the features of its own graph."""

from dataclasses import dataclass, field

import numpy as np

from rimsight.inspection.features import FeatureExtractor
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import on_all_cores
from rimsight.learning.knowledge import Knowledge
from rimsight.model import layout
from rimsight.model.manifest import Precision
from rimsight.model.records import to_members
from rimsight.vision.arrays import Floats
from rimsight_export.describing.attribute_map import fit_attribute_map, fit_trait_weights
from rimsight_export.describing.sketches import Sketches
from rimsight_export.describing.trust import trust_notes
from rimsight_export.paper.method import fit_paper


@dataclass(frozen=True)
class Heads:
    members: dict[str, bytes]
    accuracy: float  # cross-validated, among the seen classes
    notes: list[str] = field(default_factory=list)


def learn_traits(extractor: FeatureExtractor, sketches: Sketches, precision: Precision) -> Floats:
    features = on_all_cores(extractor, sketches.pictures, f"Learning words, {precision}")
    return fit_trait_weights(np.stack(features), sketches.traits)


def default_heads(
    precision: Precision,
    examples: Examples,
    unlabelled: Examples | None,
    described: tuple[AttributeTable, Floats] | None,
    explain: bool,
) -> Heads:
    """`described` is the table, and the weights that read traits from this graph's features."""
    members = {}
    knowledge = Knowledge(examples, None)
    if described is not None:
        attribute_map = fit_attribute_map(described[1], examples, described[0])
        members[layout.attribute_map(precision)] = attribute_map.graph
        knowledge = Knowledge(examples, attribute_map.table)
    fit = knowledge.fit()
    accuracy = fit.accuracy
    notes = trust_notes(fit.recogniser, examples, knowledge.table) if explain and knowledge.table else []
    if unlabelled is not None:
        knowledge = knowledge.adapted_to(unlabelled)
        fit = knowledge.fit()
        notes.append(
            f"Adapted from the unlabelled pictures: {', '.join(fit.recogniser.adapted) or 'no class'}."
        )
    members |= to_members(layout.knowledge(precision), knowledge)
    return Heads(members | to_members(layout.recogniser(precision), fit.recogniser), accuracy, notes)


def paper_heads(
    precision: Precision, examples: Examples, unlabelled: Examples | None, table: AttributeTable, seed: int
) -> Heads:
    fit = fit_paper(examples, table, None if unlabelled is None else unlabelled.features, seed)
    members = {
        layout.attribute_map(precision): fit.graph,
        **to_members(layout.knowledge(precision), Knowledge(examples, None)),
        **to_members(layout.recogniser(precision), fit.recogniser),
    }
    return Heads(members, fit.accuracy, [f"Fitted gamma: {fit.recogniser.gamma:.3f}."])
