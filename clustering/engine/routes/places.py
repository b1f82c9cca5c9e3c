"""Places: where many trips really start or end, as opposed to where coverage happens to."""

from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from clustering.engine.fitted import Fitted
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.rules import RouteRules
from clustering.tracks.arrays import Array

NO_PLACE = -1
FEWEST_ENDS = 4
# An end belongs to a place up to this many radii away.
REACH = 2
NEAREST_PEAKS = 8
# A place has this many times the ends of the ring around it, out to so many radii, unless it has plenty.
CONTRAST, RING, PLENTY = 1, 5, 25
# A peak is two-way if at least this share of its ends are starts, and this share are arrivals.
TWO_WAY = 0.2


class Places(Fitted):
    peaks: Array  # (m, 3), the densest first
    # The place of each peak. A one-way peak beside a denser one is the same place: there, say, coverage
    # often begins just after takeoff.
    numbers: Array

    def of(self, paths: Paths, rules: RouteRules) -> Array:
        """(n, 2) the place where each track starts and where it ends, or NO_PLACE."""
        distances, near = KDTree(self.peaks).query(paths.ends, NEAREST_PEAKS)
        radii, missing = rules.place_radius(paths.lengths)[:, None], len(self.peaks)
        # To a long track, the small places that short tracks make are one: the densest of them.
        densest = np.where(distances <= radii[..., None], near, missing).min(axis=2)
        nearest = np.where(distances[..., 0] <= REACH * radii, near[..., 0], missing)
        places: Array = np.r_[self.numbers, NO_PLACE][np.where(densest < missing, densest, nearest)]
        return places

    def joined(self, rarer: "Places") -> "Places":
        numbers = np.r_[self.numbers, len(self.peaks) + rarer.numbers]
        return Places(peaks=np.vstack([self.peaks, rarer.peaks]), numbers=numbers)


def usual_place(places: Array) -> int:
    values, counts = np.unique(places, return_counts=True)
    return int(values[counts.argmax()]) if 2 * counts.max() > len(places) else NO_PLACE


def find_places(paths: Paths, rules: RouteRules) -> Places:
    """The density peaks of the tracks' ends. Each end reaches as far as its own track's radius."""
    points, radii, tallies = _cells(paths, rules)
    tree, counts = KDTree(points), tallies[:, 0]
    neighbours = tree.query_ball_point(points, radii, return_sorted=False)
    these = np.repeat(np.arange(len(points)), [*map(len, neighbours)])
    those = np.fromiter(chain.from_iterable(neighbours), int, len(these))
    is_mutual = np.linalg.norm(points[these] - points[those], axis=1) <= radii[those]
    density = np.bincount(these, counts[those] * is_mutual)

    places, is_free, fewest = [], np.ones(len(points), bool), min(FEWEST_ENDS, rules.min_tracks)
    for peak in np.argsort(-density, kind="stable")[: np.count_nonzero(density >= fewest)]:
        if not is_free[peak]:
            continue
        near = np.array(tree.query_ball_point(points[peak], RING * radii[peak], return_sorted=True))
        near = near[is_free[near]]
        reach = np.minimum(radii[near], radii[peak])
        core = near[np.linalg.norm(points[near] - points[peak], axis=1) <= reach]
        size, starts, stopping = tallies[core].sum(axis=0)
        centre = counts[core] @ points[core] / size
        away = np.linalg.norm(points[near] - centre, axis=1)
        ring = counts[near] @ ((away > radii[near]) & (away < RING * reach))
        if size >= max(fewest, min(PLENTY, CONTRAST * ring)):
            is_free[near[away <= REACH * radii[near]]] = False
            # Tracks that all pass one way at full speed show only the edge of the coverage.
            if (is_two_way := TWO_WAY < starts / size < 1 - TWO_WAY) or 2 * stopping > size:
                places.append([*centre, 0 if is_two_way else RING * radii[peak]])
    found = np.reshape(places, (-1, 4))
    return Places(peaks=found[:, :3], numbers=_joined(found[:, :3], found[:, 3]))


def _joined(peaks: Array, reaches: Array) -> Array:
    """Numbers the peaks, which come densest first. Each joins the nearest denser one within its reach."""
    numbers = np.arange(len(peaks))
    for i, near in enumerate(KDTree(peaks).query_ball_point(peaks, reaches)):
        if denser := [j for j in near if j < i]:
            numbers[i] = numbers[denser[np.linalg.norm(peaks[denser] - peaks[i], axis=1).argmin()]]
    return numbers


def _cells(paths: Paths, rules: RouteRules) -> tuple[Array, Array, Array]:
    """Ends pooled in cells well within their radius, so that a busy place costs no more than a quiet one.

    Gives each cell's mean point, its mean radius, and its number of ends, of starts, and of ends that stop.
    """
    ends, radii = paths.ends.reshape(-1, 3), np.repeat(rules.place_radius(paths.lengths), 2)
    levels = np.floor(np.log2(radii / 2))
    keys = np.column_stack([levels, ends // 2 ** levels[:, None]])
    order = np.lexsort(keys.T)
    firsts = np.flatnonzero(np.r_[True, np.diff(keys[order], axis=0).any(axis=1)])
    is_start, is_stopping = np.arange(len(ends)) % 2 == 0, paths.paces.ravel() < rules.stopping_pace
    sums = np.add.reduceat(
        np.column_stack([ends, radii, np.ones(len(ends)), is_start, is_stopping])[order], firsts
    )
    return sums[:, :3] / sums[:, 4:5], sums[:, 3] / sums[:, 4], sums[:, 4:]
