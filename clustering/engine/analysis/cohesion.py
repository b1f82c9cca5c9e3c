"""How closely a group of tracks holds together. Needs only NumPy, so the web process may use it."""

import numpy as np

from clustering.engine.linear_algebra import Features, spread, typical_rows
from clustering.tracks.arrays import Array

# So many tracks give the scale, and so many of each group its figures.
SCALE_SAMPLE, SAMPLE = 2000, 300


def cohesion(features: Features, count: int, groups: list[Array]) -> list[tuple[int, float]]:
    """For each group of `count` shuffled rows, its most central row and its tightness, both from a sample.

    Tightness is 1 where a group's tracks are identical, and 0 where they differ as much as all tracks do.
    The central row stands in where a cluster has lost the representative that the engine chose.
    """
    if not groups:
        return []
    whole = typical_rows(features[np.arange(min(count, SCALE_SAMPLE))])
    scale = max(spread(whole - whole.mean(axis=0)), 1e-6)
    found = []
    for rows in groups:
        offsets = (sample := features[rows[:SAMPLE]]) - sample.mean(axis=0)
        central = rows[np.einsum("ij,ij->i", offsets, offsets).argmin()]
        found.append((int(central), max(0.0, 1 - spread(offsets) / scale)))
    return found
