"""The routes that were found, and how any track is matched to one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from clustering.engine.fitted import Fitted
from clustering.engine.matches import MATCH
from clustering.engine.parallel import map_chunks
from clustering.engine.routes.line_distances import FAR, RouteTable, TrackTable, match_routes, segments_of
from clustering.engine.routes.paths import Paths, headings_of, lengths_of
from clustering.engine.routes.places import NO_PLACE, REACH, Places, usual_place
from clustering.engine.routes.rules import RouteRules
from clustering.tracks.arrays import Array

# The outlier score of every track where there is no route to measure it against.
NO_ROUTE_SCORE = 2


class Route(NamedTuple):
    # The points of some of its tracks, the representative first.
    exemplars: Array
    segments: Array
    # The places where it starts and ends, or NO_PLACE.
    ends: tuple[int, int]
    size: int
    length: float


class RouteMap(Fitted):
    rules: RouteRules
    places: Places
    ends: Array  # (routes, 2)
    sizes: Array  # (routes,)
    # Those of route r are `exemplars[offsets[r]:offsets[r + 1]]`. It has none once its tracks are deleted.
    exemplars: Array
    offsets: Array

    @classmethod
    def of(cls, routes: Sequence[Route], places: Places, rules: RouteRules) -> Self:
        return cls(
            rules=rules,
            places=places,
            ends=np.array([route.ends for route in routes], int).reshape(-1, 2),
            sizes=np.array([route.size for route in routes], int),
            exemplars=np.concatenate([route.exemplars for route in routes] or [np.empty((0, 2, 3))]),
            offsets=np.cumsum([0, *(len(route.exemplars) for route in routes)]),
        )

    def routes(self) -> list[Route]:
        lengths = lengths_of(self.exemplars[self.offsets[:-1]])
        parts = zip(np.split(self.exemplars, self.offsets[1:]), self.ends, self.sizes, lengths, strict=False)
        return [
            Route(points, segments_of(points), (*ends,), size, length) for points, ends, size, length in parts
        ]

    def joined(self, rarer: "RouteMap") -> "RouteMap":
        """With the routes that were found among its outliers, which may end at its own places."""
        places = self.places.joined(rarer.places)

        def with_new_ends(route: Route) -> Route:
            ends = places.of(Paths.of(route.exemplars, np.ones((len(route.exemplars), 2))), self.rules)
            return route._replace(ends=(usual_place(ends[:, 0]), usual_place(ends[:, 1])))

        return self.of([*self.routes(), *map(with_new_ends, rarer.routes())], places, self.rules)

    def flows(self) -> Array:
        is_flow: Array = (self.ends == NO_PLACE).any(axis=1)
        return is_flow

    def corridors(self) -> Array:
        """For each route that has exemplars, how far from its representative its tracks may lie, in metres."""
        return self.rules.corridor(lengths_of(self.exemplars[np.unique(self.offsets)[:-1]]))

    def described_rules(self) -> dict[str, Any]:
        """The tolerance and the smallest route, as they were given or chosen."""
        rules = self.rules
        corridors = self.corridors().tolist() or [rules.tolerance] * bool(rules.tolerance)
        return {
            "tolerance": [min(corridors), max(corridors)] if corridors else None,
            "tolerance_share": None if rules.tolerance else rules.corridor_share,
            "min_tracks": rules.min_tracks,
        }

    def match(self, paths: Paths) -> Array:
        """A `MATCH` for each track. With no routes, every track is an outlier of route 0."""
        return self.matcher()(paths) if len(paths) else np.empty(0, MATCH)

    def matcher(self) -> Callable[[Paths], Array]:
        """`match`, made ready once for many blocks of tracks."""
        if not len(numbers := np.flatnonzero(np.diff(self.offsets))):
            return lambda paths: np.full(len(paths), np.array((0, -1, 0, NO_ROUTE_SCORE, 0, False), MATCH))
        if len(numbers) < len(self.sizes):
            return partial(self._match_among, numbers)
        routes, rules = self._table(), self.rules

        def one_way(some: Paths) -> Array:
            reach = REACH * rules.place_radius(some.lengths)[:, None]
            tracks = TrackTable(
                some.points,
                headings_of(some.points),
                some.lengths,
                self.places.of(some, rules),
                rules.corridor(some.lengths),
                rules.fragment_distance(some.lengths),
                np.where(some.paces < rules.stopping_pace, reach, FAR),
            )
            match_routes(tracks, routes, matches := np.zeros(len(some), MATCH))
            matches["is_flow"] = self.flows()[matches["route"]]
            return matches

        def either_way(some: Paths) -> Array:
            forward = one_way(some)
            if not rules.either_direction:
                return forward
            back = one_way(some.reversed())
            is_nearer = (back["cost"] == forward["cost"]) & (back["outlier_score"] < forward["outlier_score"])
            return np.where((back["cost"] < forward["cost"]) | is_nearer, back, forward)

        return lambda paths: np.concatenate(
            map_chunks(lambda rows: either_way(paths.take(rows)), len(paths), 250)
        )

    def _match_among(self, numbers: Array, paths: Paths) -> Array:
        kept = {"ends": self.ends[numbers], "sizes": self.sizes[numbers], "offsets": np.unique(self.offsets)}
        matches = self.model_copy(update=kept).match(paths)
        # The last stands for no runner-up.
        numbers = np.r_[numbers, -1]
        matches["route"], matches["runner_up"] = numbers[matches["route"]], numbers[matches["runner_up"]]
        return matches

    def _table(self) -> RouteTable:
        rules, points = self.rules, self.exemplars[self.offsets[:-1]]
        middles = points.mean(axis=1)
        return RouteTable(
            points,
            headings_of(points),
            lengths_of(points),
            self.ends,
            self.corridors(),
            middles,
            np.linalg.norm(points - middles[:, None], axis=2).max(axis=1),
            # This depends on a route's own size alone, so that far-away routes do not bear on it.
            rules.rarity_cost * np.log(1 + 1000 / self.sizes),
            segments_of(self.exemplars),
            self.offsets,
            rules.end_cost,
            rules.length_cost,
            rules.offset_cost,
            rules.least_cover,
        )
