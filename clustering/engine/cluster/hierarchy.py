"""From routes to any number of clusters: fewer are families of routes, and more are variants within them."""

import numpy as np

from clustering.engine.cluster.refinement import ward_tree
from clustering.tracks.arrays import Array

# Tracks of one route that its variants are judged by.
VARIANT_SAMPLE = 300
# A split that gains less than this for each track parts only rounding errors.
LEAST_GAIN = 1e-5


def family_merges(centres: Array, sizes: Array) -> tuple[Array, Array]:
    """Ward's method on weighted routes, by nearest-neighbour chains, since SciPy's takes no weights.

    Gives pairs of routes (m - 1, 2) whose families merge, and the variance that each merge adds, the least first.
    """
    centres, sizes = centres.astype(np.float64), sizes.astype(np.float64)
    norms, is_left = (centres**2).sum(axis=1), np.ones(len(sizes), bool)
    chain: list[int] = []
    merges: list[tuple[float, int, int]] = []
    while len(merges) < len(sizes) - 1:
        chain = chain or [int(is_left.argmax())]
        one = chain[-1]
        costs = (
            (norms + norms[one] - 2 * (centres @ centres[one])) * sizes * sizes[one] / (sizes + sizes[one])
        )
        costs[~is_left] = costs[one] = np.inf
        # The margin keeps rounding from sending the chain round in circles.
        if len(chain) == 1 or costs.min() < costs[chain[-2]] - 1e-9:
            chain.append(int(costs.argmin()))
            continue
        other, chain = chain[-2], chain[:-2]
        merges.append((max(costs[other], 0), one, other))
        centres[one] = np.average(centres[[one, other]], 0, sizes[[one, other]])
        norms[one], sizes[one], is_left[other] = centres[one] @ centres[one], sizes[one] + sizes[other], False
    table = np.reshape(sorted(merges), (-1, 3))
    return table[:, 1:].astype(int), table[:, 0]


def variant_counts(features: Array, routes: list[Array], k: int) -> Array | None:
    """Into how many clusters each route's rows go, for k in all; None if they are not that different."""
    gains, owners = [], []
    for route, rows in enumerate(routes):
        if len(sample := features[rows[:VARIANT_SAMPLE]]) > 1:
            each = ward_tree(sample - sample.mean(axis=0))[:, 2] ** 2 / len(sample)
            gains += (len(rows) * each[each > LEAST_GAIN]).tolist()
            owners += [route] * int((each > LEAST_GAIN).sum())
    if len(gains) < k - len(routes):
        return None
    return 1 + np.bincount(
        np.array(owners)[np.argsort(gains)[::-1][: k - len(routes)]], minlength=len(routes)
    )
