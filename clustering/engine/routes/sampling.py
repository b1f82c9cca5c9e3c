"""Routes among very many tracks: found in a sample, and then in a sample of the tracks that those leave over.

Matching all the others to them is most of the work, and is done in blocks that workers share.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.matches import MATCH
from clustering.engine.parallel import map_ahead, one_blas_thread
from clustering.engine.recipes import Recipe
from clustering.engine.routes.finding import EXEMPLARS, are_settled, find_routes, hold, without_rare_routes
from clustering.engine.routes.lending import OUTLINE, outlines_of
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.settings import DEFAULT_MIN_TRACKS, Settings
from clustering.engine.sources import Source, Work, in_blocks
from clustering.engine.stages import Progress, ignore_progress, progress_between
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.spans import groups_of

SEARCHED_TRACKS = 40_000
LATER_SAMPLES = 3


class Matching(Work):
    route_map: RouteMap

    @cached_property
    def _match(self) -> Callable[[Paths], Array]:
        return self.route_map.matcher()

    @one_blas_thread()
    def do(self, tracks: Tracks, given: Arrays) -> Arrays:
        return {"matches": self._match(paths := Paths.of_tracks(tracks)), "outlines": outlines_of(paths)}


def find_routes_of_many(
    source: Source,
    order: Array,
    settings: Settings,
    recipe: Recipe,
    progress: Progress,
    earlier: Array | None = None,
) -> tuple[RouteMap, Array, Array]:
    """As `find_routes`, for the tracks in a shuffled `order`. Also gives their outlines."""
    count = len(order)
    matches, outlines = np.zeros(count, MATCH), np.zeros((count, len(OUTLINE), 3), np.float32)

    def match(route_map: RouteMap, rows: Array, progress: Progress = ignore_progress) -> Array:
        # In the order in which they are stored, tracks load faster.
        blocks, end = in_blocks(order[by_key := rows[np.argsort(order[rows])]]), 0
        for found in source.mapped(Matching(route_map=route_map), blocks, progress):
            own = by_key[end : (end := end + len(found["matches"]))]
            matches[own], outlines[own] = found["matches"], found["outlines"]
        return matches[rows]

    def search(
        rows: Array, wanted: Settings, progress: Progress, before: Array | None
    ) -> tuple[RouteMap, Array]:
        paths = paths_of(source, order[rows], progress_between(progress, 0, 0.2))
        outlines[rows] = outlines_of(paths)
        return find_routes(paths, wanted, recipe, progress_between(progress, 0.2, 1), before)

    if count <= SEARCHED_TRACKS:
        return *search(np.arange(count), settings, progress, earlier), outlines

    # A sample has only some of each route's tracks, so the smallest route is applied at the end.
    fewest = settings.min_tracks or DEFAULT_MIN_TRACKS
    lenient, sample = (
        settings.model_copy(update={"min_tracks": min(fewest, DEFAULT_MIN_TRACKS)}),
        _sample(earlier),
    )
    before = None if earlier is None else earlier[sample]
    route_map, matches[sample] = search(sample, lenient, progress_between(progress, 0, 0.1), before)
    match(route_map, np.delete(np.arange(count), sample), progress_between(progress, 0.1, 0.9))
    settled = None
    if earlier is not None and before is not None and are_settled(before, matches[sample]):
        hold(matches, settled := _settled_routes(before, matches[sample])[earlier], route_map)

    for done in range(LATER_SAMPLES):
        if not len(left := np.flatnonzero(matches["outlier_score"] > 1)):
            break
        share = progress_between(progress, 1 - 0.1 / 2**done, 1 - 0.05 / 2**done)
        if not len((rarer := search(left[:SEARCHED_TRACKS], lenient, share, None)[0]).sizes):
            break
        match(route_map := route_map.joined(rarer), left, progress_between(share, 1, 1))
        if len(left) <= SEARCHED_TRACKS:
            break
    strict = route_map.model_copy(update={"rules": replace(route_map.rules, min_tracks=fewest)})
    return *without_rare_routes(strict, matches, match, settled), outlines


def paths_of(source: Source, rows: Array, progress: Progress) -> Paths:
    def parts() -> Iterator[Paths]:
        blocks = in_blocks(rows)
        for done, paths in enumerate(
            map_ahead(Paths.of_tracks, (source.take(each.rows) for each in blocks)), 1
        ):
            yield paths
            progress(done / len(blocks))

    return Paths.joined(parts(), len(rows))


def _sample(earlier: Array | None) -> Array:
    """The first tracks, and enough of each earlier route for it to be found again."""
    groups = [] if earlier is None else groups_of(earlier)
    return np.unique(np.concatenate([np.arange(SEARCHED_TRACKS), *(rows[:EXEMPLARS] for rows in groups)]))


def _settled_routes(earlier: Array, matches: Array) -> Array:
    """From a sample: the route that each earlier one is now, or -1, which the last is too."""
    routes = np.full(earlier.max() + 2, -1)
    for rows in groups_of(earlier):
        now = np.where(matches["outlier_score"][rows] <= 1, matches["route"][rows], -1)
        if earlier[rows[0]] >= 0 and (now == now[0]).all():
            routes[earlier[rows[0]]] = now[0]
    return routes
