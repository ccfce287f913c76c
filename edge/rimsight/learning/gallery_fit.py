"""Fitting the gallery, and measuring it on examples that it has not seen."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.embedding import Embedding, unit
from rimsight.vision.gallery import Gallery

AXES = 256
SHRINKAGE = 1.5  # added to each axis's within-class variance, in units of the mean one
PULL_TO_MEAN = 0.8  # an example alone is a noisy reference; its class mean alone misses sub-types
EVENING = 0.5  # 1 would give every class the same radius
FOLDS = 4
MOST_QUERIES = 3000
NEAR_DUPLICATE = 0.35  # of the median distance within the class


def class_means(points: Floats, classes: Indices) -> Floats:
    """[classes.max() + 1, d]; zero for a class with no points."""
    membership = csr_array((np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))))
    return np.asarray(membership @ points / np.maximum(np.bincount(classes), 1)[:, np.newaxis], np.float32)


def squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = np.vecdot(first, first)[:, np.newaxis] + np.vecdot(second, second)
    return np.asarray(np.maximum(lengths - 2 * first @ second.T, 0), np.float32)


def feature_spread(features: Floats) -> Floats:
    """Each feature's deviation, with a floor so that a nearly dead channel cannot dominate."""
    deviation = features.std(axis=0)
    return np.asarray(deviation + 0.1 * deviation.mean() + 1e-6, np.float32)


def principal_axes(centred: Floats, count: int) -> Floats:
    """[k, d], where k is at most `count`."""
    rows, columns = centred.shape
    count = min(count, rows, columns)
    if rows < columns / 2:
        return np.ascontiguousarray(scipy.linalg.svd(centred, full_matrices=False)[2][:count])
    return np.ascontiguousarray(scipy.linalg.eigh(centred.T @ centred, driver="evd")[1][:, -count:].T)


def fit_embedding(features: Floats, classes: Indices) -> Embedding:
    means = class_means(features, classes)
    present = np.unique(classes)
    # A lone class would surround its own mean, and angles seen from there say nothing.
    centre = means[present].mean(axis=0) if len(present) > 1 else np.zeros_like(means[0])
    spread = feature_spread(features)
    axes = principal_axes((features - centre) / spread, AXES)
    residuals = (features - means[classes]) / spread
    along = residuals @ axes.T
    variances, rotation = scipy.linalg.eigh(along.T @ along / len(features), driver="evd")
    total = float(np.vecdot(residuals, residuals).mean())
    left_out = (total - variances.sum()) / max(features.shape[1] - len(axes), 1)
    floor = SHRINKAGE * total / features.shape[1] + 1e-6
    gains = 1 / np.sqrt(np.maximum(np.append(variances, left_out), 0) + floor)
    return Embedding(centre, spread, np.ascontiguousarray(rotation.T @ axes), gains.astype(np.float32))


def fit_gallery(features: Floats, classes: Indices) -> Gallery:
    embedding = fit_embedding(features, classes)
    points = embedding(features)
    # What the axes leave out of two pictures is unrelated, so only the query's share counts.
    points[:, -1] = 0
    means = class_means(points, classes)[classes]
    references = unit(PULL_TO_MEAN * means + (1 - PULL_TO_MEAN) * points)
    return Gallery(embedding, references, classes, np.ones(len(classes), np.float32))


def shot_groups(features: Floats, classes: Indices, known: Indices) -> Indices:
    """Numbers each class's examples so that repeated shots of one defect share a number, as in `known`."""
    standard = (features - features.mean(axis=0)) / feature_spread(features)
    groups = known.copy()
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        joined = _joined_by_likeness(standard[members], known[members])
        # Where look-alikes chain into one lump, as pinholes do, likeness says nothing about shots.
        if np.bincount(joined).max() <= len(members) / 2:
            groups[members] = joined
    return groups


def _joined_by_likeness(points: Floats, known: Indices) -> Indices:
    sample = points[:: len(points) // 500 + 1]
    limit = NEAR_DUPLICATE**2 * np.median(squared_distances(sample, sample))
    links = [
        csr_array((squared_distances(points[block], points) <= limit) | (known[block, np.newaxis] == known))
        for block in np.array_split(np.arange(len(points)), len(points) // 1000 + 1)
    ]
    return np.asarray(connected_components(vstack(links), directed=False)[1], np.int64)


def assign_folds(features: Floats, classes: Indices, known_groups: Indices) -> Indices:
    """Stratified by class. Repeated shots stay together, or new pictures would seem closer than they are."""
    groups = shot_groups(features, classes, known_groups)
    return np.asarray(np.unique(classes * len(classes) + groups, return_inverse=True)[1] % FOLDS, np.int64)


@dataclass(frozen=True)
class HeldOut:
    """Distances from examples to galleries that were fitted without them."""

    rows: Indices  # [q]: which examples
    classes: Indices  # [q]
    distances: Floats  # [q, class count]


def hold_out(features: Floats, classes: Indices, class_count: int, known_groups: Indices) -> HeldOut:
    """Leaves out any example whose class would be left with none."""
    folds = assign_folds(features, classes, known_groups)
    rows, distances = [], []
    for fold in np.unique(folds):
        kept = folds != fold
        asked = np.flatnonzero(~kept & np.isin(classes, classes[kept]))
        if len(asked):
            gallery = fit_gallery(features[kept], classes[kept])
            for row in asked[:: len(classes) // MOST_QUERIES + 1]:
                rows.append(row)
                distances.append(gallery.distances(features[row], class_count)[0])
    chosen = np.array(rows, np.int64)
    return HeldOut(chosen, classes[chosen], np.array(distances, np.float32).reshape(-1, class_count))


def class_scales(held_out: HeldOut) -> Floats:
    """Multipliers of each class's distances: above 1 for a tight class."""
    count = held_out.distances.shape[1]
    own = held_out.distances[np.arange(len(held_out.classes)), held_out.classes]
    log_radius = np.log(np.maximum(own, 1e-3))
    excess = np.bincount(held_out.classes, log_radius - np.median(log_radius), count)
    measured = np.bincount(held_out.classes, minlength=count)
    # Loose classes get no allowance: they would swallow new types.
    return np.asarray(np.exp(np.maximum(-EVENING * excess / (measured + 2), 0)), np.float32)
