"""Takes repeated laps out of a path, so that a holding pattern is one figure however often it was flown."""

import numpy as np
from numba import njit

from clustering.tracks.arrays import Array

# A lap repeats another if it stays within this share of its own length of it,
TOLERANCE = 0.04
# for at least this share of the way round.
COVERAGE = 0.85
LEAST_LAP_POINTS = 12


@njit(cache=True, nogil=True)
def _repeated_lap(path: Array, step: float) -> tuple[int, int]:
    """The start and the length, in points, of the lap that is repeated most closely; (0, 0) if none is."""
    best, found = np.inf, (0, 0)
    for period in range(LEAST_LAP_POINTS, int(len(path) / (1 + COVERAGE))):
        run, total = 0, 0.0
        for i in range(len(path) - period):
            apart = 0.0
            for axis in range(3):
                apart += (path[i + period, axis] - path[i, axis]) ** 2
            run, total = (run + 1, total + apart) if apart < (TOLERANCE * period * step) ** 2 else (0, 0.0)
            if run >= COVERAGE * period and total / run < best:
                best, found = total / run, (i + 1 - run // 2, period)
    return found


@njit(cache=True, nogil=True)
def without_repeated_laps(path: Array, length: float) -> Array:
    """`path` is (points, channels), equally far apart over `length`, with x, y and z first."""
    step = length / (len(path) - 1)
    while True:
        start, period = _repeated_lap(path, step)
        if not period:
            return path
        path = np.concatenate((path[:start], path[start + period :]))
