"""Where a track goes and which way, over cells of many sizes.

The cells are those nearest to random points of the data, so they are small where traffic is dense. That
tells lanes apart in a harbour and continents apart in the same dataset, with no length scale to set.
"""

import numpy as np
from numba import njit

from clustering.engine.linear_algebra import unit_length
from clustering.tracks.arrays import Array

CELL_COUNTS = np.array([4, 8, 16, 32, 64, 128] * 3)


def draw_centres(places: Array, random: np.random.Generator) -> Array:
    """The centres (3, cells) of every partition, one after another."""
    return np.ascontiguousarray(random.choice(places.reshape(-1, 3), CELL_COUNTS.sum()).T, np.float32)


def flows(places: Array, centres: Array) -> Array:
    """(n, cells × 3): a track's mean direction in each cell, times the root of its share of the track."""
    middles, directions = (
        (places[:, ::2] + places[:, 1::2]) / 2,
        unit_length(places[:, 1::2] - places[:, ::2]),
    )
    directions = unit_length(directions + unit_length(np.gradient(middles, axis=1)))
    return _flows(middles.astype(np.float32), directions.astype(np.float32), centres).reshape(len(places), -1)


@njit(cache=True, nogil=True, fastmath=True)
def _flows(points: Array, directions: Array, centres: Array) -> Array:
    count, steps, _ = points.shape
    cells = centres.shape[1]
    sums, distances = np.zeros((count, cells, 3), np.float32), np.empty(cells, np.float32)
    for n in range(count):
        visits = np.zeros(cells, np.float32)
        for step in range(steps):
            x, y, z = points[n, step]
            for c in range(cells):
                distances[c] = (centres[0, c] - x) ** 2 + (centres[1, c] - y) ** 2 + (centres[2, c] - z) ** 2
            first = 0
            for size in CELL_COUNTS:
                cell, least = first, distances[first]
                for c in range(first, first + size):
                    if distances[np.uint32(c)] < least:
                        cell, least = c, distances[np.uint32(c)]
                visits[cell] += 1
                for axis in range(3):
                    sums[n, cell, axis] += directions[n, step, axis]
                first += size
        for c in range(cells):
            if visits[c]:
                for axis in range(3):
                    sums[n, c, axis] /= np.sqrt(visits[c] * steps)
    return sums
