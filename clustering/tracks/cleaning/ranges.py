"""Where an object lives: its home, or the size of the ranges that it migrates between."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.habits import Range

# Homes are sought in cells of this share of the object's extent, and have a radius of one, up to these metres.
HOME_SHARE, HOME_METRES = 0.02, (20, 1500)
RANGE_SHARE, LEAST_RANGE_M = 0.08, 500


def extent_of(points: Array) -> float:
    """How far nearly all the positions lie from the first."""
    return float(np.quantile(np.linalg.norm(points - points[0], axis=1), 0.99))


def home_of(points: Array, seconds: Array) -> Range:
    """The place where most time is spent. `seconds` is what each position stands for."""
    radius = float(np.clip(HOME_SHARE * extent_of(points), *HOME_METRES))
    cells = np.unique((points // (2 * radius)).astype(np.int64) @ [1, 1 << 20, 1 << 40], return_inverse=True)[
        1
    ]
    near = cells == np.bincount(cells, seconds).argmax()
    # A home may straddle cells, so it is centred twice.
    for _ in range(2):
        centre = np.median(points[near], axis=0)
        distances = np.linalg.norm(points - centre, axis=1)
        near = distances <= max(radius, distances.min())
    return Range(centre=centre.round().tolist(), radius=round(radius))


def range_of(points: Array) -> Range:
    return Range(
        centre=points[0].round().tolist(), radius=round(max(RANGE_SHARE * extent_of(points), LEAST_RANGE_M))
    )
