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
from rimsight.vision import crop_covariance
from rimsight.vision.arrays import Floats
from rimsight_export.describing.attribute_map import (
    PICTURE_WORDING,
    Wording,
    fit_attribute_map,
    fit_effects,
    fit_trait_weights,
)
from rimsight_export.describing.sketches import Sketches
from rimsight_export.describing.trust import trust_notes
from rimsight_export.describing.vocabulary import REGION_WORDS
from rimsight_export.paper.method import fit_paper

CEDED_TO_ROWS = 0.06  # of a frame model's held-out seen regions: the price of naming described types


@dataclass(frozen=True)
class Heads:
    members: dict[str, bytes]
    accuracy: float  # cross-validated, among the seen classes
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Words:
    """What one graph has learnt from sketches."""

    trait_weights: Floats
    wording: Wording
    ceded: float | None  # see Knowledge


def learn_words(
    extractor: FeatureExtractor, sketches: Sketches, precision: Precision, of_regions: bool = False
) -> Words:
    features = np.stack(on_all_cores(extractor, sketches.pictures, f"Learning words, {precision}"))
    # Traits are read from the backbone alone: sketches imitate shapes, and not a camera's fine texture.
    unread = crop_covariance.LENGTH if extractor.backbone.covariance else 0
    weights = fit_trait_weights(features[:, : features.shape[1] - unread], sketches.traits)
    weights = np.pad(weights, [(0, 0), (0, unread)])
    if not of_regions:
        return Words(weights, PICTURE_WORDING, None)
    return Words(
        weights, Wording(REGION_WORDS, fit_effects(features @ weights.T, sketches.traits)), CEDED_TO_ROWS
    )


def default_heads(
    precision: Precision,
    examples: Examples,
    unlabelled: Examples | None,
    described: tuple[AttributeTable, Words] | None,
    explain: bool,
) -> Heads:
    """`described` is the table, and what its words look like to this graph."""
    members = {}
    knowledge = Knowledge(examples, None)
    if described is not None:
        table, words = described
        attribute_map = fit_attribute_map(words.trait_weights, examples, table, words.wording)
        members[layout.attribute_map(precision)] = attribute_map.graph
        knowledge = Knowledge(examples, attribute_map.table, words.ceded)
    fit = knowledge.fit()
    accuracy = fit.accuracy
    notes = []
    if explain and knowledge.table:
        notes = trust_notes(fit.recogniser, examples, knowledge.table, words.ceded, words.wording.vocabulary)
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
