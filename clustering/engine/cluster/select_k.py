"""Scores every cut of a Ward tree, and picks the number of clusters."""

import numpy as np
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

from clustering.engine.cluster.landmarks import NEIGHBOURS
from clustering.engine.cluster.refinement import ward_tree
from clustering.tracks.arrays import Array

MOST_CLUSTERS = 200
FLOOR = 0.02
# A group this small may be one route's chance variant, so it has to lie this many times further off.
HANDFUL, HANDFUL_FACTOR = 11, 1.5
# Where the features have a spread of 1.
LEAST_DISTINCT = 0.4
NO_GROUPS = 0.95


def node_statistics(rows: Array, tree: Array) -> tuple[Array, Array, Array]:
    """The size, centre and sum of squared distances to that centre of each leaf, and then of each merge."""
    count = len(rows)
    sums = np.zeros((2 * count - 1, rows.shape[1] + 1))
    sums[:count] = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows, dtype=np.float64)])
    for merge, (left, right) in enumerate(tree[:, :2].astype(int)):
        sums[count + merge] = sums[left] + sums[right]
    sizes = np.r_[np.ones(count), tree[:, 3]]
    centres = sums[:, :-1] / sizes[:, None]
    return sizes, centres, np.maximum(sums[:, -1] - sizes * (centres**2).sum(axis=1), 0)


def within_shares(rows: Array, tree: Array) -> Array:
    """For k = 1 … n: the share of the variance that is left within clusters."""
    scatter = node_statistics(rows, tree)[2]
    gains = scatter[len(rows) :] - scatter[tree[:, :2].astype(int)].sum(axis=1)
    shares: Array = 1 - np.cumsum(np.r_[0, gains[::-1]]) / max(scatter[-1], 1e-12)
    return shares


def rare_clusters(rows: Array, tree: Array) -> Array:
    """For k = 1 … n: how many splits so far took off a small, tight group that lies far from the rest."""
    sizes, centres, scatter = node_statistics(rows, tree)
    pairs = tree[::-1, :2].astype(int)
    return np.cumsum(np.r_[0, is_rare_split(sizes[pairs], centres[pairs], scatter[pairs])])


def is_rare_split(sizes: Array, centres: Array, scatter: Array) -> Array:
    """For (m, 2) pairs of groups: whether one is small, tight and far from the other."""
    smaller, radii = sizes.min(axis=1), np.sqrt(scatter / sizes).sum(axis=1)
    apart = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1)
    is_rare = (smaller >= NEIGHBOURS) & (smaller <= sizes.sum(axis=1) / 5)
    least = np.maximum(LEAST_DISTINCT, 3 * radii) * np.where(smaller <= HANDFUL, HANDFUL_FACTOR, 1)
    found: Array = is_rare & (apart > least)
    return found


def cut_shares(weights: Array, tree: Array) -> Array:
    """For k = 1 … n: the share of the weight between neighbours that joins different clusters."""
    by_step = tree.copy()
    by_step[:, 2] = np.arange(len(tree))
    joined = np.bincount(cophenet(by_step).astype(int), squareform(weights, checks=False), len(tree))
    shares: Array = np.cumsum(np.r_[0, joined[::-1]]) / joined.sum()
    return shares


def separation(within: Array, cut: Array, eagerness: float) -> Array:
    """A partition's score, before it pays for its number of clusters."""
    scores: Array = np.maximum(1 - within, 1e-9) ** eagerness / (within + FLOOR) * np.exp(-cut)
    return scores


def choose_k(rows: Array, weights: Array, tree: Array, most: int, eagerness: float) -> tuple[int, Array]:
    """The best k up to `most`, and the evidence: rows of (k, score) from k = 2, where the best scores 1.

    The score is Calinski and Harabasz's ratio, changed in four ways. The variance explained counts by the
    power `eagerness`; a floor under the variance within stops tight groups from splitting for ever; cutting
    through neighbourhoods costs; and a rare, distinct group is free, as it explains too little to pay its way.
    """
    k = np.arange(2, min(most, MOST_CLUSTERS, max(2, len(rows) // 2), len(rows) - 1) + 1)
    if not len(k):
        return 1, np.empty((0, 2))
    within, cut = within_shares(rows, tree)[k - 1], cut_shares(weights, tree)[k - 1]
    scores = separation(within, cut, eagerness)
    scores *= (len(rows) - k) / np.maximum(k - rare_clusters(rows, tree)[k - 1], 2)
    best = scores.argmax()
    # One cluster, if the best cut finds no gap and fits hardly better than it would fit an even cloud.
    is_one = within[best] / _within_even_cloud(rows, k[best]) + 2 * cut[best] > NO_GROUPS
    return 1 if is_one else int(k[best]), np.column_stack([k, scores / scores[best]])


def _within_even_cloud(rows: Array, k: int) -> float:
    centred = rows - rows.mean(axis=0)
    sides = np.sqrt(np.maximum(np.linalg.eigvalsh(centred.T @ centred), 0))
    cloud = np.random.default_rng(0).random((min(len(rows), max(400, 3 * k)), len(sides))) * sides
    return max(float(within_shares(cloud, ward_tree(cloud))[k - 1]), 1e-9)
