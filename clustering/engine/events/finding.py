"""Finds the events of many tracks, a route and a block of tracks at a time."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, compress

import numpy as np
from scipy.spatial import KDTree

from clustering.engine.archive import Arrays
from clustering.engine.events.judging import Judge
from clustering.engine.events.kinds import Event, events_as_arrays, events_from_arrays
from clustering.engine.events.steps import Steps
from clustering.engine.parallel import map_each
from clustering.engine.sources import Block, Source, Work, as_source
from clustering.engine.stages import Progress, ignore_progress, progress_between
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors
from clustering.tracks.spans import groups_of

# A track is compared with so many others of its route, and needs at least this many.
OTHERS, FEWEST_OTHERS = 18, 4
FEWEST_TOGETHER, MOST_TOGETHER, BLOCK_TRACKS = 60, 250, 2000

# Tracks of one route that are judged together, and the others that they are compared with.
Batch = tuple[Array, Array]


class Judging(Work):
    # The latitudes and longitudes (m, 2) where trips start or end.
    ends: Array

    @cached_property
    def _berths(self) -> KDTree:
        return KDTree(EARTH_RADIUS_M * unit_vectors(*self.ends.T))

    def do(self, tracks: Tracks, given: Arrays) -> Arrays:
        """`given` has the tracks' `rows`, and its batches' rows end to end, with the `edges` between them."""
        parts, berths = np.split(given["batches"], given["edges"]), self._berths

        def judge(batch: Batch) -> list[Event]:
            own, others = batch
            theirs = tracks.take(given["rows"].searchsorted(others))
            # A track of one position has no step to compare with.
            usable = np.flatnonzero(np.diff(theirs.offsets) > 1)
            timed = np.flatnonzero(np.subtract(*theirs.time_spans()) < 0)
            usable = timed if len(timed) > FEWEST_OTHERS else usable
            if len(usable) <= FEWEST_OTHERS:
                return []
            matches = own[:, None] == others[usable]
            selves = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
            steps = Steps(tracks.take(given["rows"].searchsorted(own)))
            found = Judge(steps, Steps(theirs.take(usable)), selves, berths).events(
                discounted=not given["is_trial"]
            )
            return [each._replace(track=int(own[each.track])) for each in found]

        return events_as_arrays([*chain(*map_each(judge, [*zip(parts[::2], parts[1::2], strict=True)]))])


def find_events(
    tracks: Tracks | Source,
    routes: Array,
    typical: Array,
    judged: Array,
    ends: Array,
    progress: Progress = ignore_progress,
) -> list[Event]:
    """The events of the tracks with the indices `judged`, the oddest first.

    `routes` (n,) has each track's nearest route. `typical` are the indices of the tracks on routes, in a random order.
    `ends` (m, 2) are the latitudes and longitudes where trips start or end.
    """
    others = {int(routes[typical[group[0]]]): typical[group] for group in groups_of(routes[typical])}
    groups = {int(routes[judged[group[0]]]): judged[group] for group in groups_of(routes[judged])}

    def events_of(batches: list[Batch], progress: Progress, *, is_trial: bool = False) -> list[Event]:
        found = as_source(tracks).mapped(Judging(ends=ends), [*_blocks(batches, is_trial)], progress)
        return [*chain.from_iterable(map(events_from_arrays, found))]

    # A few tracks alone cannot show what is a habit of the route, so others are judged along with them.
    together = {
        route: np.union1d(own, others[route][: max(FEWEST_TOGETHER - len(own), 0)])
        for route, own in groups.items()
        if route in others
    }
    # That can only clear a track, so it is needed only on a route where one is under suspicion.
    if few := {route for route, own in together.items() if len(own) > 2 * len(groups[route])}:
        trials = [(groups[route], others[route][:OTHERS]) for route in sorted(few)]
        suspected = {
            int(routes[each.track])
            for each in events_of(trials, progress_between(progress, 0, 0), is_trial=True)
        }
        together = {route: own for route, own in together.items() if route not in few or route in suspected}
    batches = [
        (part, others[route][:OTHERS])
        for route, own in together.items()
        for part in np.array_split(own, -(-len(own) // MOST_TOGETHER))
    ]
    events = events_of(batches, progress)
    is_wanted = np.isin([each.track for each in events], judged)
    return sorted(compress(events, is_wanted), key=lambda event: -event.score)


def _blocks(batches: list[Batch], is_trial: bool) -> Iterator[Block]:
    sizes = np.cumsum([len(own) + len(others) for own, others in batches], dtype=int)
    for group in groups_of(sizes // BLOCK_TRACKS):
        parts = [part for i in group for part in batches[i]]
        rows, edges = np.unique(joined := np.concatenate(parts)), np.cumsum([*map(len, parts)])[:-1]
        yield Block(rows, {"rows": rows, "batches": joined, "edges": edges, "is_trial": np.array(is_trial)})


def ends_of(tracks: Tracks) -> Array:
    samples = tracks.samples[np.r_[tracks.offsets[:-1], tracks.offsets[1:] - 1]]
    return np.column_stack([samples["lat"], samples["lon"]])
