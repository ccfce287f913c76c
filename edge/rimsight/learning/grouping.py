"""Sorting unrecognised pictures into groups that look alike."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from rimsight.learning.gallery_fit import class_means, squared_distances
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.embedding import unit
from rimsight.vision.recogniser import Recogniser

TRAIT_WEIGHT = 0.3
DISAGREEMENT = 0.1
MOST_CLUSTERED = 2000  # Ward's method is quadratic; further pictures join the nearest group


def appearance(recogniser: Recogniser, features: Floats) -> Floats:
    """The traits, and the gallery's space with nothing left out: new types differ where seen ones do not."""
    embedding = recogniser.gallery.embedding
    standard = (features - embedding.centre) / embedding.spread
    along = standard @ embedding.axes.T
    left_out = standard - along @ embedding.axes
    points = unit(np.hstack([along * embedding.gains[:-1], left_out * embedding.gains[-1]]))
    if recogniser.descriptions is None:
        return points
    return np.hstack([points, TRAIT_WEIGHT * recogniser.descriptions.reader(features)])


def split_into_groups(points: Floats, count: int) -> Indices:
    """Each point's group, numbered from 0. There are at most `count`."""
    if len(points) < 2:
        return np.zeros(len(points), np.int64)
    sample = np.sort(np.random.default_rng(0).permutation(len(points))[:MOST_CLUSTERED])
    distances = np.sqrt(squared_distances(points[sample], points[sample]))
    tree = linkage(distances[np.triu_indices(len(sample), 1)], "ward")
    sampled = fcluster(tree, count, "maxclust").astype(np.int64) - 1
    groups = squared_distances(points, class_means(points[sample], sampled)).argmin(axis=1)
    groups[sample] = sampled
    return np.asarray(groups, np.int64)


def merge_alike(points: Floats, groups: Indices, likeness: float, to_rows: Floats | None = None) -> Indices:
    """Joins the two most alike groups until no two means have a cosine of `likeness`.

    `to_rows` [n, u] holds squared distances to described classes. Groups that favour different ones must
    be more alike to be joined.
    """
    while True:
        groups = np.unique(groups, return_inverse=True)[1]
        means = unit(class_means(points, groups))
        cosines = means @ means.T - 2 * np.eye(len(means))
        if to_rows is not None:
            favoured = class_means(to_rows, groups).argmin(axis=1)
            cosines -= DISAGREEMENT * (favoured[:, np.newaxis] != favoured)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] < likeness:
            return groups
        groups = np.where(groups == second, first, groups)


def most_typical_first(points: Floats) -> Indices:
    return np.argsort(squared_distances(points, points.mean(axis=0, keepdims=True))[:, 0], kind="stable")
