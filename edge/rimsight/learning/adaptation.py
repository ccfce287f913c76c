"""Labelling an unlabelled stream, a group at a time.

A group's mean is a far steadier witness than one picture. No class is made to take a share of the stream,
so one that never occurs takes nothing.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rimsight.learning.description_fit import ENOUGH_EXAMPLES
from rimsight.learning.examples import MOST_GUESS_TRUST, Examples
from rimsight.learning.gallery_fit import class_means, squared_distances
from rimsight.learning.grouping import appearance, merge_alike, split_into_groups
from rimsight.names import HARMLESS
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.descriptions import LEAST_FIT, Descriptions, match_rows
from rimsight.vision.embedding import unit
from rimsight.vision.naming import UNKNOWN
from rimsight.vision.recogniser import Recogniser, chance

GROUPS_PER_CLASS = 3
SAME_KIND = 0.4  # cosine between group means
LEAST_KIND = 3  # pictures; fewer are more likely odd ones of a seen class
SHARING_COST = 0.15  # two unlike kinds take one name only if it is this much nearer, in log distance
ANCHOR_LIKENESS = 0.4  # cosine between a confirmed picture and the mean of a group that it belongs to
GROUP_DOUBT = 0.5  # a group is misnamed about half as often as one picture with the same cues
MOST_PER_CLASS = 400  # so that a long stream does not slow inspection


def adapt(recogniser: Recogniser, examples: Examples, unlabelled: Examples) -> Examples:
    """Those of `unlabelled` that belong to a described or thinly known class, with that label."""
    confirmed = examples[examples.confirmed]
    labels, counts = np.unique(confirmed.labels, return_counts=True)
    # Only a person may call a finding harmless, since that lets parts pass.
    well_known = labels[((counts >= ENOUGH_EXAMPLES) & (labels != UNKNOWN)) | (labels == HARMLESS)]
    anchors = confirmed[~np.isin(confirmed.labels, [*well_known, UNKNOWN])]
    novel = unlabelled[~np.isin([recogniser.name(f).label for f in unlabelled.features], well_known)]
    if not len(novel):
        return novel
    described = recogniser.descriptions
    open_classes = len(set(recogniser.labels) - set(well_known))
    points, anchor_points = np.split(appearance(recogniser, (novel + anchors).features), [len(novel)])
    groups = split_into_groups(points, GROUPS_PER_CLASS * open_classes + 2)
    if described is not None and not len(described.classes):
        described = None
    to_rows = squared_distances(described.reader(novel.features), described.prototypes) if described else None
    kinds = merge_alike(points, groups, SAME_KIND, to_rows)

    names, trust = np.full(len(novel), "", object), np.zeros(len(novel), np.float32)
    by_anchor = _anchor_of_each(points, groups, kinds, anchor_points)
    anchored = by_anchor >= 0
    names[anchored], trust[anchored] = anchors.labels[by_anchor[anchored]], MOST_GUESS_TRUST
    open_kinds = [kind for kind in np.unique(kinds[~anchored]) if np.sum(kinds == kind) >= LEAST_KIND]
    if described is not None and open_kinds:
        traits = class_means(described.reader(novel.features), kinds)[open_kinds]
        taken = np.isin(np.array(recogniser.labels)[described.classes], names[anchored])
        rows = _assign_rows(traits, np.bincount(kinds)[open_kinds], described, taken)
        for kind, kind_traits, row in zip(open_kinds, traits, rows, strict=True):
            match = match_rows(kind_traits, described.prototypes)
            if match.winner != row:
                match = match_rows(kind_traits, described.prototypes[[row]])
            if match.fit >= LEAST_FIT:
                names[kinds == kind] = recogniser.labels[described.classes[row]]
                doubt = GROUP_DOUBT * (1 - chance(described.confidence_weights, match.cues))
                trust[kinds == kind] = min(1 - doubt, MOST_GUESS_TRUST)
    return thinned(replace(novel, labels=names.astype(str), trust=trust)[names != ""])


def thinned(examples: Examples) -> Examples:
    """An even sample of each class's unconfirmed examples, and all the confirmed ones."""
    kept = examples.confirmed
    for label in np.unique(examples.labels):
        rows = np.flatnonzero(examples.labels == label)
        kept[rows[:: -(-len(rows) // MOST_PER_CLASS)]] = True
    return examples[kept]


def _anchor_of_each(points: Floats, groups: Indices, kinds: Indices, anchors: Floats) -> Indices:
    """For each point, the confirmed picture that speaks for its group, or -1 if none is of its kind."""
    if not len(anchors):
        return np.full(len(points), -1)
    likeness = unit(class_means(points, groups)) @ unit(anchors).T
    kind_of_group = kinds[np.unique(groups, return_index=True)[1]]
    kind_of_anchor = np.where(
        likeness.max(axis=0) >= ANCHOR_LIKENESS, kind_of_group[likeness.argmax(axis=0)], -1
    )
    of_its_kind = kind_of_group[:, np.newaxis] == kind_of_anchor
    best = np.where(of_its_kind, likeness, -np.inf).argmax(axis=1)
    return np.asarray(np.where(of_its_kind.any(axis=1), best, -1)[groups])


def _assign_rows(
    traits: Floats, sizes: Indices, described: Descriptions, taken: NDArray[np.bool_]
) -> Indices:
    """A row for each kind. A row's first kind comes free, unless a confirmed one has `taken` it."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and few lessons need it

    cost = np.log(squared_distances(traits, described.prototypes) + 1e-9) / 2
    slots = np.hstack([cost + SHARING_COST * taken, np.tile(cost + SHARING_COST, len(traits))])
    steadiness = sizes / (sizes + 5)
    return np.asarray(linear_sum_assignment(steadiness[:, np.newaxis] * slots)[1] % len(described.prototypes))
