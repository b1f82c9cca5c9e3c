"""Takes deleted tracks out of a route map: it keeps only the lines and the places of the tracks that are left."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from clustering.engine.routes.paths import Paths
from clustering.engine.routes.places import Places
from clustering.engine.routes.route_map import RouteMap
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# A route's exemplars are drawn from its most central track and so many others.
CANDIDATES = 200
# A place that no route has any more stays if one of so many outliers ends there.
OUTLIERS = 1000


def redrawn(route_map: RouteMap, matches: Array, paths_of: Callable[[Array], Paths]) -> RouteMap:
    """`matches` are those of the tracks that are left, shuffled. `paths_of` gives the paths of some, by row.

    Every route keeps its number, since the partition and the stored matches refer to it.
    """
    exemplars = np.split(route_map.exemplars, route_map.offsets[1:-1])
    drawn = [lines[:0] for lines in exemplars]
    members = np.flatnonzero(matches["outlier_score"] <= 1)
    for group in groups_of(matches["route"][members]):
        rows = members[group]
        route, central = matches["route"][rows[0]], rows[matches["cost"][rows].argmin()]
        candidates = paths_of(np.union1d(rows[:CANDIDATES], central)).points
        drawn[route] = _nearest(exemplars[route], candidates, route_map.rules.either_direction)
    sizes = [*map(len, drawn)][: len(route_map.sizes)]
    places, used = route_map.places, route_map.ends[np.flatnonzero(sizes)]
    if len(outliers := np.flatnonzero(matches["outlier_score"] > 1)[:OUTLIERS]):
        used = np.r_[used, places.of(paths_of(outliers), route_map.rules)]
    is_used = np.isin(places.numbers, used)
    return route_map.model_copy(
        update={
            "exemplars": np.concatenate(drawn),
            "offsets": np.cumsum([0, *sizes]),
            "places": Places(peaks=places.peaks[is_used], numbers=places.numbers[is_used]),
        }
    )


def _nearest(exemplars: Array, candidates: Array, either_direction: bool) -> Array:
    """A different candidate for each exemplar while there are any, so one whose track is among them stays."""
    if either_direction:
        forward, back = (_distances(exemplars[:1], each)[0] for each in (candidates, candidates[:, ::-1]))
        candidates = np.where((back < forward)[:, None, None], candidates[:, ::-1], candidates)
    distances = _distances(exemplars, candidates)
    # The representative sets the corridor, so it has the first choice.
    first = distances[0].argmin()
    others = np.delete(np.arange(len(candidates)), first)
    chosen: Array = candidates[np.r_[first, others[linear_sum_assignment(distances[1:, others])[1]]]]
    return chosen


def _distances(these: Array, those: Array) -> Array:
    distances: Array = cdist(these.reshape(len(these), -1), those.reshape(len(those), -1))
    return distances
