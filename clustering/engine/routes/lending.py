"""Features for very many tracks. Routes go by paths alone, so a track on a busy one need not be encoded itself."""

import numpy as np

from clustering.engine.linear_algebra import squared_distances
from clustering.engine.routes.paths import Paths
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# Each route has at least so many tracks encoded, and at most so many lend their features.
FEWEST_ENCODED, MOST_LENDERS = 30, 1000
OUTLINE = [0, 5, 11, 16, 22, 28, 33]
AT_ONCE = 1000


def still_to_encode(matches: Array, encoded: int) -> Array:
    """Of shuffled tracks whose first ones are `encoded`: the other outliers, and enough of each rare route."""
    is_wanted = matches["outlier_score"] > 1
    typical = np.flatnonzero(~is_wanted)
    for group in groups_of(matches["route"][typical]):
        is_wanted[typical[group[:FEWEST_ENCODED]]] = True
    return encoded + np.flatnonzero(is_wanted[encoded:])


def outlines_of(paths: Paths) -> Array:
    """A few points of each, which are enough to tell the tracks of a route apart."""
    return paths.points[:, OUTLINE].astype(np.float32)


def lenders_of(known: Array, outlines: Array, matches: Array) -> Array:
    """For each track, an index into the encoded rows `known`: its own, or else that of the nearest on its route."""
    lenders = np.full(len(outlines), -1)
    lenders[known] = np.arange(len(known))
    typical = np.flatnonzero(matches["outlier_score"] <= 1)
    for group in groups_of(matches["route"][typical]):
        rows = typical[group]
        own, others = rows[lenders[rows] >= 0][:MOST_LENDERS], rows[lenders[rows] < 0]
        origin = outlines[own[0], 0]
        theirs = (outlines[own] - origin).reshape(len(own), -1)
        for start in range(0, len(others), AT_ONCE):
            some = others[start : start + AT_ONCE]
            distances = squared_distances((outlines[some] - origin).reshape(len(some), -1), theirs)
            lenders[some] = lenders[own[distances.argmin(axis=1)]]
    return lenders
