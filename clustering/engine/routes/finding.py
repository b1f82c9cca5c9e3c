"""Finds the routes among some tracks: first those between places, then flows among the tracks that are left."""

from collections.abc import Callable, Iterable
from itertools import compress

import numpy as np

from clustering.engine.parallel import map_chunks
from clustering.engine.recipes import Recipe
from clustering.engine.routes.grouping import PAIR_SAMPLE, REGION_SAMPLE, between_places, in_flows, medoid
from clustering.engine.routes.line_distances import FAR, distances_along, segments_of
from clustering.engine.routes.paths import AT_ONCE, Paths, headings_of
from clustering.engine.routes.places import Places, find_places, usual_place
from clustering.engine.routes.route_map import Route, RouteMap
from clustering.engine.routes.rules import RouteRules
from clustering.engine.settings import DEFAULT_MIN_TRACKS, MAX_K, Settings
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

EXEMPLARS = 40
# A route may start from this few whole tracks, if fragments bring it up to `min_tracks`.
FEWEST_WHOLE = 3
# A group is fragments of a route that has this many times its tracks, if most of its first few lie along that:
# within this share of a place's radius or, for a flow, of the distance that one fragment is allowed.
FRAGMENT_RATIO, PROBES = 2, 9
PLACE_SHARE, FLOW_SHARE = 1 / 3, 0.75
# Tracks stay on their earlier routes if they are this share of those on routes now. Fewer are too little to go by.
SETTLED_SHARE = 0.5
# Grouping sees samples, so the tracks that are left over get further rounds.
ROUNDS = 4


def find_routes(
    paths: Paths,
    settings: Settings,
    recipe: Recipe,
    progress: Progress,
    earlier: Array | None = None,
) -> tuple[RouteMap, Array]:
    """The routes, and each track's match. `earlier` (n,) is the route that a track has to stay on, or -1."""
    rules = RouteRules(
        settings.tolerance, settings.min_tracks or DEFAULT_MIN_TRACKS, settings.either_direction
    )
    order = paths.steady_order(settings.seed)
    paths = paths.take(order)
    search = _Search(paths, rules)
    for done in range(ROUNDS):
        count, search.was_sampled = len(search.routes), False
        search.add(between_places(search.paths, search.ends, search.left, rules))
        progress(1 - 0.5 ** (done + 1))
        search.add(in_flows(search.paths, search.left, rules, recipe), are_flows=True)
        if len(search.routes) == count or not search.was_sampled:
            break
    route_map, matches = _matched(search.routes, search.places, paths, rules)
    if earlier is not None and are_settled(earlier, matches):
        routes, settled = _with_settled_routes(search, route_map.routes(), matches, earlier[order])
        route_map, matches = _matched(routes, search.places, paths, rules, settled)
    return route_map, matches[np.argsort(order)]


def are_settled(earlier: Array, matches: Array) -> bool:
    return bool((earlier >= 0).sum() >= max(SETTLED_SHARE * (matches["outlier_score"] <= 1).sum(), 1))


class _Search:
    """The routes so far, and the tracks that they have `left`."""

    def __init__(self, paths: Paths, rules: RouteRules) -> None:
        self.count, self.places = len(paths), find_places(paths, rules)
        # To ignore direction, each track takes part both ways, and a route's reverse is dropped.
        self.paths = paths.with_reverses() if rules.either_direction else paths
        ends = map_chunks(lambda rows: self.places.of(self.paths.take(rows), rules), len(self.paths), AT_ONCE)
        self.rules, self.ends = rules, np.concatenate(ends)
        self.routes: list[Route] = []
        # For each route: its size, its length and its start.
        self.outlines = np.empty((0, 5))
        self.left, self.was_sampled = np.arange(len(self.paths)), False

    def add(self, samples: Iterable[list[Array]], *, are_flows: bool = False) -> None:
        """Makes a route of each group that is large enough, and not just fragments of a larger one."""
        fewest, known = min(FEWEST_WHOLE, self.rules.min_tracks), len(self.routes)
        is_taken = np.zeros(self.count, bool)
        groups = []
        for sample in samples:
            groups += [group for group in sample if len(group) >= fewest]
            self.was_sampled |= sum(map(len, sample)) == (REGION_SAMPLE if are_flows else PAIR_SAMPLE)
        for group in sorted(groups, key=len, reverse=True):
            if 2 * is_taken[group % self.count].sum() > len(group):
                continue
            route = self.route(group)
            if route and not self._is_fragments(route, are_flows):
                self.routes.append(route)
                self.outlines = np.vstack([self.outlines, [route.size, route.length, *route.exemplars[0, 0]]])
                is_taken[group % self.count] = True
        if new := self.routes[known:]:
            self.left = self.left[~is_taken[self.left % self.count]]
            matches = RouteMap.of(new, self.places, self.rules).match(self.paths.take(self.left))
            self.left = self.left[matches["outlier_score"] > 1]

    def route(self, group: Array, *, is_settled: bool = False) -> Route | None:
        """None if the tracks only happen to lie close, as those that wander at random can."""
        centre = group[medoid(self.paths.take(group[:PAIR_SAMPLE]))]
        exemplars = self.paths.take(np.r_[centre, group[group != centre][: EXEMPLARS - 1]]).points
        if not (self.rules.tolerance or is_settled) and len(group) > 1:
            headings, least = headings_of(exemplars), self.rules.least_agreement
            agreements = headings @ headings[0]
            # The fewer they are, the better they must agree.
            if np.median(agreements[1:]) < least + 1 / max(len(group), FEWEST_WHOLE):
                return None
            exemplars = exemplars[np.r_[True, agreements[1:] >= least]]
        start, end = (usual_place(places) for places in self.ends[group].T)
        return Route(
            exemplars, segments_of(exemplars), (start, end), len(group), float(self.paths.lengths[centre])
        )

    def _is_fragments(self, route: Route, is_flow: bool) -> bool:
        rules, length, probes = self.rules, np.array(route.length), route.exemplars[:PROBES]
        near = (
            FLOW_SHARE * rules.fragment_distance(length)
            if is_flow
            else PLACE_SHARE * rules.place_radius(length)
        )
        sizes, lengths, starts = self.outlines[:, 0], self.outlines[:, 1], self.outlines[:, 2:]
        could_hold = (
            (sizes >= FRAGMENT_RATIO * route.size)
            & (rules.least_cover * lengths < length)
            & (length < lengths)
        )
        could_hold &= np.linalg.norm(starts - probes[0, 0], axis=1) < lengths
        return any(
            distances_along(probes[:1], larger.segments[:1])[0] < rules.corridor(length)
            and np.median(distances_along(probes, larger.segments)) < near
            for larger in map(self.routes.__getitem__, np.flatnonzero(could_hold))
        )


def _with_settled_routes(
    search: _Search, found: list[Route], matches: Array, earlier: Array
) -> tuple[list[Route], Array]:
    """The earlier routes, and those found that are mostly other tracks. Also each track's settled route, or -1."""
    now = np.where(matches["outlier_score"] <= 1, matches["route"], -1)
    old_counts = np.bincount(now[(now >= 0) & (earlier >= 0)], minlength=len(found))
    is_new = 2 * old_counts < np.bincount(now[now >= 0], minlength=len(found))
    routes: list[Route] = []
    settled = np.full(len(now), -1)
    for group in groups_of(earlier):
        if earlier[group[0]] < 0:
            continue
        counts = np.bincount(now[group] + 1, minlength=len(found) + 1)[1:]
        best = int(counts.argmax()) if found else -1
        settled[group] = len(routes)
        # Where the two agree, the route that was just found has seen more tracks.
        if found and 2 * counts[best] > max(len(group), old_counts[best]):
            routes.append(found[best])
            is_new[best] = False
        elif route := search.route(group, is_settled=True):
            routes.append(route)
    return routes + list(compress(found, is_new)), settled


def _matched(
    routes: list[Route], places: Places, paths: Paths, rules: RouteRules, settled: Array | None = None
) -> tuple[RouteMap, Array]:
    route_map = RouteMap.of(routes, places, rules)
    matches = route_map.match(paths)
    if settled is not None:
        hold(matches, settled, route_map)
    return without_rare_routes(route_map, matches, lambda kept, rows: kept.match(paths.take(rows)), settled)


def hold(matches: Array, settled: Array, route_map: RouteMap) -> None:
    """Overrules the match of each track that has a `settled` route."""
    is_held = (settled >= 0) & ((matches["route"] != settled) | (matches["outlier_score"] > 1))
    held = matches[is_held]
    held["runner_up"] = np.where(held["outlier_score"] <= 1, held["route"], -1)
    held["route"], held["firmness"], held["cost"] = settled[is_held], 0, FAR
    held["outlier_score"], held["is_flow"] = (
        np.minimum(held["outlier_score"], 1),
        route_map.flows()[held["route"]],
    )
    matches[is_held] = held


def without_rare_routes(
    route_map: RouteMap, matches: Array, match: Callable[[RouteMap, Array], Array], settled: Array | None
) -> tuple[RouteMap, Array]:
    """Drops the routes that have too few tracks. `match` matches some of the tracks again, by their rows."""
    count = len(route_map.sizes)
    sizes = np.bincount(matches["route"], matches["outlier_score"] <= 1, count)[:count]
    is_kept = sizes >= route_map.rules.min_tracks
    is_kept[np.argsort(-sizes, kind="stable")[MAX_K:]] = False
    if is_kept.all():
        return route_map, matches
    route_map = RouteMap.of([*compress(route_map.routes(), is_kept)], route_map.places, route_map.rules)
    # The last stands for no runner-up.
    numbers = np.r_[np.where(is_kept, is_kept.cumsum() - 1, -2), -1]
    matches["route"], matches["runner_up"] = numbers[matches["route"]], numbers[matches["runner_up"]]
    if settled is not None:
        matches["runner_up"][(settled >= 0) & (matches["runner_up"] == -2)] = -1
    orphans = np.flatnonzero((matches["route"] == -2) | (matches["runner_up"] == -2))
    matches[orphans] = match(route_map, orphans)
    return route_map, matches
