"""A bounded set of tracks that stands for all of them, and how any track relates to it."""

import numpy as np

from clustering.engine.linear_algebra import squared_distances
from clustering.engine.parallel import map_chunks
from clustering.tracks.arrays import Array

RANDOM_LANDMARKS = 1500
# A distinct group is topped up to this many landmarks, so that a rare route weighs enough to be a cluster.
RARE_GROUP = 50
EXTRA_LANDMARKS = 300
# A track counts itself, so a group of this many is never isolated.
NEIGHBOURS = 5
# A track is an outlier when its neighbours are this many times further off than those of three in four tracks,
ISOLATION_FACTOR = 2.0
# and at least this far off, where the features have a spread of 1.
LEAST_ISOLATION = 0.6
# A thread holds so many at once, however many landmarks there are.
MOST_DISTANCES = 2**21


def nearest(features: Array, landmarks: Array, count: int) -> tuple[Array, Array]:
    """The indices and distances (n, count) of each row's nearest landmarks, nearest first."""
    count = min(count, len(landmarks))
    at_once = min(max(MOST_DISTANCES // max(len(landmarks), 1), 1), 256)

    def chunk(rows: slice) -> tuple[Array, Array]:
        distances = squared_distances(features[rows], landmarks)
        indices, found = np.empty((len(distances), count), int), np.empty((len(distances), count))
        # For so few, repeated minima beat a partial sort several times over.
        every = np.arange(len(distances))
        for rank in range(count):
            indices[:, rank] = best = distances.argmin(axis=1)
            found[:, rank], distances[every, best] = distances[every, best], np.inf
        return indices, np.sqrt(found)

    indices, distances = map(np.concatenate, zip(*map_chunks(chunk, len(features), at_once), strict=True))
    return indices, distances


def isolation(features: Array, landmarks: Array) -> Array:
    return nearest(features, landmarks, NEIGHBOURS)[1][:, -1]


def choose_landmarks(features: Array, k: int) -> tuple[Array, float]:
    """The rows of candidate landmarks among shuffled features, and the isolation above which a track is an outlier."""
    landmarks, others = np.split(features, [max(RANDOM_LANDMARKS, 3 * k // 2)])
    limit = max(ISOLATION_FACTOR * float(np.quantile(isolation(landmarks, landmarks), 0.75)), LEAST_ISOLATION)
    return np.r_[: len(landmarks), len(landmarks) + _rare_groups(others, landmarks, limit)], limit


def _rare_groups(others: Array, landmarks: Array, reach: float) -> Array:
    """Rows from tight groups that have few landmarks within reach: enough that each such group counts."""
    if not len(others):
        return np.empty(0, int)

    def within_reach(rows: slice) -> Array:
        counts: Array = (squared_distances(others[rows], landmarks) < reach**2).sum(axis=1)
        return counts

    counts = np.concatenate(map_chunks(within_reach, len(others), 256))
    rare = np.flatnonzero(counts < RARE_GROUP)[: 20 * EXTRA_LANDMARKS]
    if not len(rare):
        return rare
    rare = rare[isolation(others[rare], np.vstack([landmarks, others[rare]])) <= reach / 2]
    candidates, counts = others[rare], counts[rare]
    chosen: list[int] = []
    while len(chosen) < EXTRA_LANDMARKS and (counts < RARE_GROUP).any():
        chosen.append(neediest := int(counts.argmin()))
        counts += np.linalg.norm(candidates - candidates[neediest], axis=1) < reach
        counts[neediest] = RARE_GROUP
    return rare[chosen]
