"""Compiled: what a route's other tracks do at each place, and where a track comes back on itself."""

import numpy as np
from numba import njit

from clustering.tracks.arrays import Array

# The columns that `compare` gives for each point. Speeds and climbs are in m/s, and the rest in metres or seconds.
OFF, SPREAD, SLOWEST, SPEED, FASTEST, CLIMB, GAP, PASSING = range(8)
BLOCK = 8
# Another track is searched whole at one point in so many, and wherever it has suddenly moved away.
SEARCH_EVERY, SLACK_M = 6, 20
MISSING = 1e38


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _apart(points: Array, i: int, x: float, y: float, z: float) -> float:
    return float(np.sqrt((points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _onto(points: Array, i: int, x: float, y: float, z: float) -> tuple[float, float]:
    """The squared distance from a place to the step that arrives at point `i`, and how far along the step that is."""
    dx, dy, dz = (
        points[i, 0] - points[i - 1, 0],
        points[i, 1] - points[i - 1, 1],
        points[i, 2] - points[i - 1, 2],
    )
    x, y, z = x - points[i - 1, 0], y - points[i - 1, 1], z - points[i - 1, 2]
    along = min(max((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz + 1e-9), 0.0), 1.0)
    return (x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2, along


@njit(cache=True, nogil=True, fastmath=True)
def _sort_columns(values: Array) -> None:
    """Each of many short columns, in place. Without a branch, the processor takes several columns at once."""
    count = len(values)
    for turn in range(count):
        for i in range(turn % 2, count - 1, 2):
            upper, lower = values[i], values[i + 1]
            for j in range(len(upper)):
                upper[j], lower[j] = min(upper[j], lower[j]), max(upper[j], lower[j])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _nearest_step(
    points: Array, radii: Array, start: int, end: int, best: int, enough: float, x: float, y: float, z: float
) -> int:
    """Of one track. It goes on from the step `best`, and searches the whole track unless that comes near `enough`."""
    least = _onto(points, best, x, y, z)[0]
    for i in range(best + 1, end):
        tried = _onto(points, i, x, y, z)[0]
        if tried > least:
            break
        least, best = tried, i
    reach = np.sqrt(least)
    if reach < enough:
        return best
    for first in range(start + 1, end, BLOCK):
        last = min(first + BLOCK, end)
        middle = (first + last - 1) // 2
        apart = (points[middle, 0] - x) ** 2 + (points[middle, 1] - y) ** 2 + (points[middle, 2] - z) ** 2
        if apart < (reach + radii[first]) ** 2:
            for i in range(first, last):
                tried = _onto(points, i, x, y, z)[0]
                if tried < least:
                    least, best = tried, i
            reach = np.sqrt(least)
    return best


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def compare(points: Array, offsets: Array, selves: Array, others: Array, steps: Array, ends: Array) -> Array:
    """For each of some tracks' `points` (n, 3), the columns above, from the nearest step of each other track.

    Other track p is `others[ends[p]:ends[p + 1]]`, and `steps` has the speed, climb and silence of each of its steps.
    `selves` gives each track's own p, or -1.
    """
    count, found = len(ends) - 1, np.full((len(points), 8), np.nan)
    # A block of steps is passed over if the sphere around it is further than the nearest step so far.
    radii = np.zeros(len(others))
    for p in range(count):
        for first in range(ends[p] + 1, ends[p + 1], BLOCK):
            last = min(first + BLOCK, ends[p + 1])
            middle = (first + last - 1) // 2
            x, y, z = others[middle, 0], others[middle, 1], others[middle, 2]
            for i in range(first - 1, last):
                radii[first] = max(radii[first], _apart(others, i, x, y, z))
    nearest, places = ends[:-1] + 1, np.empty((count, 3))
    for track in range(len(offsets) - 1):
        start, size, enough = offsets[track], offsets[track + 1] - offsets[track], np.zeros(count)
        # For each point, the others' distances, spreads, speeds, climbs and silences. Those that are missing sort last.
        work, passings = np.full((count, 5, size), np.float32(MISSING)), np.zeros(size, np.int64)
        seen = count - (selves[track] >= 0)
        for n in range(size):
            x, y, z = points[start + n, 0], points[start + n, 1], points[start + n, 2]
            i = 0
            for p in range(count):
                if p == selves[track]:
                    continue
                best = nearest[p] = _nearest_step(
                    others, radii, ends[p], ends[p + 1], nearest[p], enough[p], x, y, z
                )
                least, along = _onto(others, best, x, y, z)
                work[i, 0, n] = np.sqrt(least)
                enough[p] = 1.5 * work[i, 0, n] + SLACK_M if (n + 1) % SEARCH_EVERY else 0
                for axis in range(3):
                    places[i, axis] = others[best - 1, axis] + along * (
                        others[best, axis] - others[best - 1, axis]
                    )
                if not ((best == ends[p] + 1 and along == 0) or (best == ends[p + 1] - 1 and along == 1)):
                    for column in range(3):
                        work[i, 2 + column, n] = steps[best, column]
                    passings[n] += 1
                i += 1
            # The spread is the median distance between pairs of the others' nearest places.
            for i in range(seen):
                j = i + 1 if i + 1 < seen else 0
                work[i, 1, n] = _apart(places, i, places[j, 0], places[j, 1], places[j, 2])
        _sort_columns(work.reshape(count, -1))
        for n in range(size):
            row, passing = start + n, passings[n]
            found[row, OFF], found[row, SPREAD] = work[min(seen // 6, 2), 0, n], work[seen // 2, 1, n]
            found[row, PASSING] = passing / seen
            if passing >= 3:
                edge = passing // 8
                found[row, SPEED] = work[passing // 2, 2, n]
                found[row, SLOWEST], found[row, FASTEST] = work[edge, 2, n], work[passing - 1 - edge, 2, n]
                found[row, CLIMB] = work[passing - 1 - passing // 4, 3, n]
                found[row, GAP] = work[passing - 1 - edge, 4, n]
    return found


@njit(cache=True, nogil=True)
def _longest_return(
    points: Array, travelled: Array, start: int, end: int, least: float, closed: float
) -> tuple[int, int]:
    gain, first, last = 0.0, 0, 0
    for i in range(start, end):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        furthest = 0.0
        for j in range(i + 1, end):
            apart = _apart(points, j, x, y, z)
            furthest = max(furthest, apart)
            more = closed * (travelled[j] - travelled[i]) - apart
            if more > gain and furthest > least:
                gain, first, last = more, i, j
    return first, last


@njit(cache=True, nogil=True)
def returns(points: Array, travelled: Array, offsets: Array, least: Array, closed: float) -> Array:
    """Rows of the first and last point of each stretch that comes back on itself.

    It goes at least `least` metres away, and ends within the share `closed` of its length from where it began.
    """
    found, count = np.empty((len(points), 2), np.int64), 0
    for track in range(len(offsets) - 1):
        spans = [(offsets[track], offsets[track + 1])]
        while len(spans):
            start, end = spans.pop()
            first, last = _longest_return(points, travelled, start, end, least[track], closed)
            if last > first:
                found[count, 0], found[count, 1] = first, last
                count += 1
                spans.append((start, first + 1))
                spans.append((last, end))
    return found[:count]
