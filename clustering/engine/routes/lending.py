"""Features for very many tracks. Routes go by paths alone, so a track on a busy one need not be encoded itself."""

import numpy as np

from clustering.engine.linear_algebra import squared_distances
from clustering.engine.routes.paths import AT_ONCE, Paths
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# Each route has at least so many tracks encoded, and at most so many lend their features.
FEWEST_ENCODED, MOST_LENDERS = 30, 1000
STRIDE = 3


def still_to_encode(matches: Array, encoded: int) -> Array:
    """Of shuffled tracks whose first ones are `encoded`: the other outliers, and enough of each rare route."""
    is_wanted = matches["outlier_score"] > 1
    typical = np.flatnonzero(~is_wanted)
    for group in groups_of(matches["route"][typical]):
        is_wanted[typical[group[:FEWEST_ENCODED]]] = True
    return encoded + np.flatnonzero(is_wanted[encoded:])


def with_lent_features(known: Array, features: Array, paths: Paths, matches: Array) -> Array:
    """The rows `known` have these `features`. Each other takes those of the nearest such track on its route."""
    lenders = np.full(len(paths), -1)
    lenders[known] = np.arange(len(known))
    typical = np.flatnonzero(matches["outlier_score"] <= 1)
    for group in groups_of(matches["route"][typical]):
        rows = typical[group]
        own, others = rows[lenders[rows] >= 0][:MOST_LENDERS], rows[lenders[rows] < 0]
        origin = paths.take(own[:1]).points[0, 0]
        theirs = _flat(paths.take(own), origin)
        for start in range(0, len(others), AT_ONCE):
            some = others[start : start + AT_ONCE]
            lenders[some] = lenders[
                own[squared_distances(_flat(paths.take(some), origin), theirs).argmin(axis=1)]
            ]
    lent: Array = features[lenders]
    return lent


def _flat(paths: Paths, origin: Array) -> Array:
    flat: Array = (paths.points[:, ::STRIDE] - origin).reshape(len(paths), -1).astype(np.float32)
    return flat
