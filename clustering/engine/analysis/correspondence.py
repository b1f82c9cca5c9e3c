"""Which clusters of a new clustering continue which of an old one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from clustering.tracks.arrays import Array


def corresponding_clusters(labels: Array, earlier: Array, trust: Array | float = 1.0) -> dict[int, int]:
    """Maps labels one to one onto earlier clusters. `earlier` is each track's old cluster, or -1.

    A pair must share at least half of the smaller one's tracks. Between such pairs, the sum of their
    tracks' `trust` decides.
    """
    known = earlier >= 0
    numbers, columns = np.unique(earlier[known], return_inverse=True)
    shared, trusted = np.zeros((2, labels.max() + 1, len(numbers)))
    np.add.at(shared, (labels[known], columns), 1)
    np.add.at(trusted, (labels[known], columns), np.broadcast_to(trust, len(labels))[known])
    trusted[2 * shared < np.minimum(np.bincount(labels)[:, None], shared.sum(axis=0))] = 0
    pairs = zip(*linear_sum_assignment(trusted, maximize=True), strict=True)
    return {int(label): int(numbers[column]) for label, column in pairs if trusted[label, column]}
