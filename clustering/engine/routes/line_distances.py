"""How far a track lies from a line, and which route that makes it follow.

All of this is in one file, because numba's cache does not notice a change in a function from another.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from clustering.engine.routes.places import NO_PLACE
from clustering.tracks.arrays import Array

# A track is compared with a line at every third of its points.
STRIDE = 3
# Only the likeliest routes for a track are compared with it exemplar by exemplar.
SHORTLIST = 6
# A track is the whole of a flow within this ratio of lengths, and above this mean cosine between headings.
WHOLE_RATIO, WHOLE_AGREEMENT = 1.5, 0.75
FAR = 1e30

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class TrackTable(NamedTuple):
    points: Array
    headings: Array
    lengths: Array
    ends: Array  # (n, 2) places
    corridors: Array
    fragment_distances: Array
    # (n, 2) how far from the route's lines each end of a fragment may be.
    end_distances: Array


class RouteTable(NamedTuple):
    points: Array  # of each representative
    headings: Array
    lengths: Array
    ends: Array
    corridors: Array
    # The sphere around each representative.
    middles: Array
    radii: Array
    rarity_costs: Array
    segments: Array  # those of route r's exemplars are `segments[offsets[r]:offsets[r + 1]]`
    offsets: Array
    end_cost: float
    length_cost: float
    offset_cost: float
    least_cover: float


def segments_of(points: Array) -> Array:
    """(n, 7, segments): where each segment starts, its vector, and the inverse of its squared length."""
    steps = np.diff(points, axis=1)
    inverse = 1 / (np.einsum("npd,npd->np", steps, steps) + 1e-12)
    return np.ascontiguousarray(np.dstack([points[:, :-1], steps, inverse]).transpose(0, 2, 1))


@compiled
def _distances_to(point: Array, segments: Array, distances: Array) -> None:
    """Fills in the distance from a point to each segment of one line."""
    px, py, pz = point[0], point[1], point[2]
    for j in range(segments.shape[1]):
        x, y, z = px - segments[0, j], py - segments[1, j], pz - segments[2, j]
        dx, dy, dz = segments[3, j], segments[4, j], segments[5, j]
        share = min(max((x * dx + y * dy + z * dz) * segments[6, j], 0.0), 1.0)
        distances[j] = np.sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2 + (z - share * dz) ** 2)


@compiled
def _distance_along(points: Array, segments: Array, limit: float, totals: Array, distances: Array) -> float:
    """The mean distance from a track to whichever stretch of a line it follows, in the same direction.

    It gives up, with more than `limit`, once that is certain. The last two are working space, a value a segment.
    """
    count, least = (len(points) - 1) // STRIDE + 1, 0.0
    totals[:] = 0
    for i in range(0, len(points), STRIDE):
        _distances_to(points[i], segments, distances)
        before = least = FAR
        for j in range(len(totals)):
            before = min(before, totals[j])
            totals[j] = before + distances[j]
            least = min(least, totals[j])
        if least > limit * count:
            break
    return least / count


@compiled
def distances_along(tracks: Array, lines: Array) -> Array:
    """`_distance_along` from each track to the nearest of the lines, which are given as their segments."""
    found, work = np.full(len(tracks), FAR), np.empty((2, lines.shape[2]))
    for i in range(len(tracks)):
        for line in lines:
            found[i] = min(found[i], _distance_along(tracks[i], line, found[i], work[0], work[1]))
    return found


@compiled
def match_routes(tracks: TrackTable, routes: RouteTable, matches: Array) -> None:
    """Fills in a `MATCH` for each track: the route that takes it at the least cost, or else the nearest."""
    work = np.empty((2, routes.segments.shape[2]))
    costs, offsets = np.empty(len(routes.lengths)), np.empty(len(routes.lengths))
    for n in range(len(matches)):
        _find_candidates(tracks, n, routes, costs, offsets, work)
        match = matches[n]
        match.route = match.runner_up = -1
        best_cost = second_cost = FAR
        for _ in range(SHORTLIST):
            r = int(np.argmin(costs))
            cost, costs[r] = costs[r], FAR
            if cost >= min(second_cost, best_cost + 2 * routes.end_cost):
                break
            # With no rival in reach, a nearer exemplar could change nothing for a track that is the whole route.
            is_alone = (
                best_cost == FAR
                and costs.min() >= cost + offsets[r] / tracks.lengths[n] + 2 * routes.end_cost
            )
            nearest, score = _fit(tracks, n, routes, r, offsets[r], is_alone, work)
            cost += nearest / tracks.lengths[n]
            if score <= 1 and cost < best_cost:
                match.runner_up, second_cost, best_cost = match.route, best_cost, cost
                match.route, match.outlier_score = r, score
            elif score <= 1 and cost < second_cost:
                match.runner_up, second_cost = r, cost
        match.cost, match.firmness = best_cost, min(1.0, (second_cost - best_cost) / (2 * routes.end_cost))
        if match.route < 0:
            r, apart = _nearest_route(tracks.points[n], routes.points)
            match.route, match.firmness = r, 0
            match.outlier_score = max(1.01, apart / min(tracks.corridors[n], routes.corridors[r]))


@compiled
def _find_candidates(
    tracks: TrackTable, n: int, routes: RouteTable, costs: Array, offsets: Array, work: Array
) -> None:
    """Fills in track n's distance from each route whose corridor holds it, and that route's cost so far."""
    points, length, middle = tracks.points[n], tracks.lengths[n], np.zeros(3)
    for i in range(0, len(points), STRIDE):
        for axis in range(3):
            middle[axis] += points[i, axis] / ((len(points) - 1) // STRIDE + 1)
    costs[:] = FAR
    for r in range(len(costs)):
        corridor = min(tracks.corridors[n], routes.corridors[r])
        if (
            length < routes.least_cover * routes.lengths[r]
            or _distance(middle, routes.middles[r]) > routes.radii[r] + corridor
        ):
            continue
        offsets[r] = _distance_along(points, routes.segments[routes.offsets[r]], corridor, work[0], work[1])
        if offsets[r] <= corridor:
            costs[r] = routes.rarity_costs[r] + routes.end_cost * _wrong_ends(tracks.ends[n], routes.ends[r])
            costs[r] += routes.length_cost * np.abs(np.log(length / routes.lengths[r]))
            costs[r] += routes.offset_cost * offsets[r] / length


@compiled
def _fit(
    tracks: TrackTable, n: int, routes: RouteTable, r: int, offset: float, is_alone: bool, work: Array
) -> tuple[float, float]:
    """Track n's distance from the nearest of route r's exemplars, and its outlier score there."""
    points, lines = tracks.points[n], routes.segments[routes.offsets[r] : routes.offsets[r + 1]]
    nearest, score = offset, offset / min(tracks.corridors[n], routes.corridors[r])
    is_whole = _wrong_ends(tracks.ends[n], routes.ends[r]) == 0 or (
        routes.ends[r].min() == NO_PLACE
        and 1 / WHOLE_RATIO < tracks.lengths[n] / routes.lengths[r] < WHOLE_RATIO
        and (tracks.headings[n] * routes.headings[r]).sum() >= WHOLE_AGREEMENT
    )
    if not (is_whole and is_alone):
        for line in lines[1:]:
            nearest = min(nearest, _distance_along(points, line, nearest, work[0], work[1]))
    if is_whole:
        return nearest, score
    score = max(score, nearest / tracks.fragment_distances[n])
    # A track that comes to a stop away from the route was going somewhere else.
    for end in range(2):
        if score <= 1 and tracks.end_distances[n, end] < FAR:
            away = FAR
            for line in lines:
                _distances_to(points[-end], line, work[0])
                away = min(away, work[0].min())
            score = max(score, away / tracks.end_distances[n, end])
    return nearest, score


@compiled
def _nearest_route(points: Array, representatives: Array) -> tuple[int, float]:
    """By the mean distance between the starts, the middles and the ends."""
    nearest, least = 0, FAR
    for r in range(len(representatives)):
        apart = 0.0
        for i in (0, len(points) // 2, len(points) - 1):
            apart += _distance(points[i], representatives[r, i]) / 3
        if apart < least:
            nearest, least = r, apart
    return nearest, least


@compiled
def _distance(one: Array, other: Array) -> float:
    return float(np.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2))


@compiled
def _wrong_ends(track: Array, route: Array) -> int:
    """Counts 1 for each end at no place, and 2 for each at another place than the route's."""
    count = 0
    for end in range(2):
        if track[end] == NO_PLACE:
            count += 1
        elif track[end] != route[end]:
            count += 2
    return count
