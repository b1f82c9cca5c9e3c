"""How closely a group of tracks holds together. Needs only NumPy, so the web process may use it."""

import numpy as np

from clustering.engine.linear_algebra import spread, typical_rows
from clustering.tracks.arrays import Array

SAMPLE = 2000


def cohesion(features: Array, groups: list[Array]) -> list[tuple[int, float]]:
    """For each group of rows, its most central row and its tightness.

    Tightness is 1 where a group's tracks are identical, and 0 where they differ as much as all tracks do.
    The central row stands in where a cluster has lost the representative that the engine chose.
    """
    if not groups:
        return []
    whole = typical_rows(features[:: len(features) // SAMPLE + 1])
    scale = max(spread(whole - whole.mean(axis=0)), 1e-6)
    found = []
    for rows in groups:
        offsets = features[rows] - features[rows].mean(axis=0)
        central = rows[np.einsum("ij,ij->i", offsets, offsets).argmin()]
        found.append((int(central), max(0.0, 1 - spread(offsets) / scale)))
    return found
