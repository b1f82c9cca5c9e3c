"""Keeps an earlier run's clusters for as long as they fit nearly as well as fresh ones.

Several partitions often score almost alike, and a few more tracks would otherwise flip between them.
"""

import numpy as np

from clustering.engine.cluster.landmarks import nearest
from clustering.engine.cluster.refinement import cut, group_means
from clustering.engine.cluster.select_k import is_rare_split, separation
from clustering.tracks.arrays import Array

# The earlier clusters stay if they score at least this share of the fresh ones' score.
NEARLY_AS_GOOD = 0.75
# A group is new if earlier tracks are this many times scarcer in it than among all tracks.
NOVELTY = 4


def continued(
    rows: Array, weights: Array, tree: Array, fresh: Array, earlier: Array, k: int | None, eagerness: float
) -> Array:
    """Labels from 0: the earlier clusters with any new groups added, or else the `fresh` ones.

    `earlier` is -1 for a row that had no cluster. Given `k`, the answer has that many clusters.
    """
    known = earlier >= 0
    if not known.any() or not fresh.any():
        return fresh
    extended = np.where(known, earlier, earlier[known][nearest(rows, rows[known], 1)[0][:, 0]])
    # The fresh cut may be too coarse to show a new group, so one with room for it is tried too.
    roomy = cut(tree, min(max(fresh.max(), len(np.unique(extended))) + 1, len(rows)))
    candidates = [_with_new_groups(rows, extended, known, groups) for groups in (fresh, roomy)]
    scores = [
        _score(rows, weights, labels, eagerness) if k in (None, labels.max() + 1) else 0
        for labels in candidates
    ]
    is_good = max(scores) >= NEARLY_AS_GOOD * _score(rows, weights, fresh, eagerness)
    return candidates[int(np.argmax(scores))] if is_good else fresh


def _with_new_groups(rows: Array, extended: Array, known: Array, groups: Array) -> Array:
    labels = extended.copy()
    for group in range(groups.max() + 1):
        inside = groups == group
        rest = (extended == np.bincount(extended[inside]).argmax()) & ~inside
        if NOVELTY * known[inside].mean() < known.mean() or _has_come_apart(rows[inside], rows[rest]):
            labels[inside] = labels.max() + 1
    return np.unique(labels, return_inverse=True)[1]


def _has_come_apart(group: Array, rest: Array) -> bool:
    """A rare route that gathers a track at a time is never mostly new, but does come to stand apart."""
    if len(rest) < len(group):
        return False
    sizes = np.array([[len(group), len(rest)]])
    centres = np.array([[group.mean(axis=0), rest.mean(axis=0)]])
    return bool(is_rare_split(sizes, centres, sizes * [group.var(axis=0).sum(), rest.var(axis=0).sum()])[0])


def _score(rows: Array, weights: Array, labels: Array, eagerness: float) -> float:
    """As when k is chosen."""
    k = int(labels.max()) + 1
    within = ((rows - group_means(rows, labels)[labels]) ** 2).sum() / (len(rows) * rows.var(axis=0).sum())
    crossing = weights[labels[:, None] != labels].sum() / (weights.sum() - weights.trace())
    return float(separation(within, crossing, eagerness)) * (len(rows) - k) / k
