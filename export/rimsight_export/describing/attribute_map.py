"""The default attribute-to-feature map: what each word means, corrected by the seen classes."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from onnx import helper

from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.description_fit import MappedTable
from rimsight.learning.examples import Examples
from rimsight.learning.gallery_fit import class_means, feature_spread
from rimsight.learning.table_mapping import MAP_INPUT, map_table
from rimsight.vision.arrays import Floats
from rimsight.vision.descriptions import TraitReader
from rimsight_export.describing.map_graph import MAP_OUTPUT, map_graph
from rimsight_export.describing.vocabulary import WORDS, Vocabulary, meanings

READER_RIDGE = 0.3
WORD_WEIGHT = 0.45  # how far a column moves its trait: the reader's output is shrunk on real pictures
MAP_RIDGE = 3.0
_EFFECTS_RIDGE = 0.01  # opposites such as large and small are collinear
_USUAL_MARK = 0.35  # the share of defects that have any one trait, where no seen class tells


@dataclass(frozen=True)
class AttributeMap:
    graph: bytes  # ONNX: rows [r, a] to prototypes [r, m]
    table: MappedTable


@dataclass(frozen=True)
class Wording:
    vocabulary: Vocabulary
    effects: Floats  # [traits, traits]: how having each trait moves what the reader reads


PICTURE_WORDING = Wording(WORDS, WORD_WEIGHT * np.eye(len(WORDS), dtype=np.float32))


def fit_effects(read: Floats, sketch_traits: Floats) -> Floats:
    """`Wording.effects`, measured: where sketches resemble real pictures, so do the reader's confusions."""
    centred = sketch_traits - sketch_traits.mean(axis=0)
    gram = centred.T @ centred + _EFFECTS_RIDGE * len(centred) * np.eye(centred.shape[1])
    return np.asarray(np.linalg.solve(gram, centred.T @ read), np.float32)


def fit_trait_weights(sketch_features: Floats, sketch_traits: Floats) -> Floats:
    """Ridge regression from features to traits, as [traits, d]."""
    spread = feature_spread(sketch_features)
    standard = (sketch_features - sketch_features.mean(axis=0)) / spread
    gram = standard.T @ standard + READER_RIDGE * len(standard) * np.eye(standard.shape[1])
    weights = scipy.linalg.solve(gram, standard.T @ sketch_traits, assume_a="pos")
    return np.ascontiguousarray(weights.T / spread, np.float32)


def fit_attribute_map(
    trait_weights: Floats, examples: Examples, table: AttributeTable, wording: Wording = PICTURE_WORDING
) -> AttributeMap:
    labels, classes = np.unique(examples.labels, return_inverse=True)
    means = class_means(examples.features @ trait_weights.T, classes)
    reader = TraitReader(trait_weights, -means.mean(axis=0))
    has_row = np.isin(labels, table.classes)
    seen = np.array([table.classes.index(label) for label in labels[has_row]], np.int64)
    means = means[has_row] + reader.offset
    prior = meanings(table.attributes, wording.vocabulary) @ wording.effects
    directions, bias = prior, -_USUAL_MARK * prior.sum(axis=0)
    if len(seen):
        directions, bias = _linear_map(table.rows[seen], means, prior)
    folds = np.arange(len(seen)) % (2 if len(seen) < 12 else 3)
    held_out = {}
    for fold in np.unique(folds) if len(seen) > 1 else ():
        blind_directions, blind_bias = _linear_map(
            table.rows[seen[folds != fold]], means[folds != fold], prior
        )
        for row in seen[folds == fold]:
            held_out[table.classes[row]] = fold, table.rows[row] @ blind_directions + blind_bias
    graph = _to_onnx(directions, bias)
    return AttributeMap(graph, map_table(table, graph, reader, held_out))


def _linear_map(rows: Floats, targets: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Ridge regression that falls back on `prior`, not on zero, where the rows say nothing."""
    centred = rows - rows.mean(axis=0)
    unexplained = targets - targets.mean(axis=0) - centred @ prior
    gram = centred.T @ centred + MAP_RIDGE * np.eye(rows.shape[1])
    directions = (prior + np.linalg.solve(gram, centred.T @ unexplained)).astype(np.float32)
    return directions, targets.mean(axis=0) - rows.mean(axis=0) @ directions


def _to_onnx(directions: Floats, bias: Floats) -> bytes:
    node = helper.make_node("Gemm", [MAP_INPUT, "directions", "bias"], [MAP_OUTPUT])
    return map_graph([node], {"directions": directions, "bias": bias}, *directions.shape)
