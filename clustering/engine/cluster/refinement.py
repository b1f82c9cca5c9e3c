"""Sharpens features before K-means, without knowing k."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform

from clustering.engine.linear_algebra import TINY, spread, squared_distances
from clustering.engine.parallel import map_chunks
from clustering.tracks.arrays import Array

# The share of the largest within-group variance that is added to all, so that none is stretched far.
SHRINKAGE = 0.2


def ward_tree(rows: Array) -> Array:
    tree: Array = ward(np.sqrt(squareform(squared_distances(rows, rows), checks=False)))
    return tree


def cut(tree: Array, k: int) -> Array:
    """Labels from 0 for exactly k clusters, even where merges tie."""
    labels: Array = fcluster(tree, k, "maxclust_monocrit", monocrit=np.arange(len(tree), dtype=float)) - 1
    return labels


def group_means(rows: Array, labels: Array) -> Array:
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(rows.dtype)
    means: Array = members @ rows / members.sum(axis=1, keepdims=True)
    return means


def whitening(rows: Array) -> Array:
    """A matrix that shrinks the directions in which small groups of similar tracks vary.

    Those directions are nuisance, such as where a recording happened to start. The rows' spread is kept.
    """
    groups = min(max(24, int(np.sqrt(len(rows)))), len(rows) // 5)
    if groups < 2:
        return np.eye(rows.shape[1], dtype=rows.dtype)
    labels = cut(ward_tree(rows), groups)
    residuals = (rows - group_means(rows, labels)[labels]).astype(np.float64)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rows))
    matrix = axes / np.sqrt(variances + SHRINKAGE * variances.max() + 1e-6)
    centred = rows - rows.mean(axis=0)
    return (matrix * (spread(centred) + TINY) / (spread(centred @ matrix) + TINY)).astype(rows.dtype)  # type: ignore[no-any-return]


def affinities(rows: Array) -> Array:
    """(n, n) weights that fall with the mean of two rows' ranks as each other's neighbours.

    Ranks, unlike distances, treat tight and loose groups alike.
    """
    ranks, places = squared_distances(rows, rows).astype(np.float32, copy=False), np.arange(len(rows))
    map_chunks(lambda some: np.put_along_axis(ranks[some], ranks[some].argsort(), places, 1), len(rows), 200)
    # With few tracks, the usual neighbourhood would reach across whole groups.
    closeness = 1 / ((ranks + ranks.T) / 2 + min(5, len(rows) / 40))
    weights: Array = closeness * closeness * np.sqrt(closeness)
    return weights


def smoothed(rows: Array, weights: Array) -> Array:
    """Each row moved twice to the mean of its neighbours, which draws groups together and leaves gaps."""
    walk = weights / weights.sum(axis=1, keepdims=True)
    result: Array = walk @ (walk @ rows)
    return result
