"""Finds the events of many tracks, a route and a block of tracks at a time."""

from collections.abc import Callable, Iterator
from itertools import chain, compress

import numpy as np
from scipy.spatial import KDTree

from clustering.engine.events.judging import Judge
from clustering.engine.events.kinds import Event
from clustering.engine.events.steps import Steps
from clustering.engine.parallel import map_ahead
from clustering.engine.stages import Progress, ignore_progress
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors
from clustering.tracks.spans import groups_of

# A track is compared with so many others of its route, and needs at least this many.
OTHERS, FEWEST_OTHERS = 18, 4
FEWEST_TOGETHER, BLOCK_TRACKS, TRACKS_AT_ONCE = 60, 250, 2000


def find_events(
    take: Callable[[Array], Tracks],
    routes: Array,
    typical: Array,
    judged: Array,
    ends: Array,
    progress: Progress = ignore_progress,
) -> list[Event]:
    """The events of the tracks with the indices `judged`, the oddest first.

    `take` gives tracks by their indices, and `routes` (n,) has each one's nearest route. `typical` are the indices of
    the tracks on routes, in a random order. `ends` (m, 2) are the latitudes and longitudes where trips start or end.
    """
    berths = KDTree(EARTH_RADIUS_M * unit_vectors(*ends.T))

    def judge(own: Array, others: Array, tracks: Tracks, their_tracks: Tracks) -> list[Event]:
        # A track of one position has no step to compare with.
        usable = np.flatnonzero(np.diff(their_tracks.offsets) > 1)
        timed = np.flatnonzero(np.subtract(*their_tracks.time_spans()) < 0)
        usable = timed if len(timed) > FEWEST_OTHERS else usable
        if len(usable) <= FEWEST_OTHERS:
            return []
        matches = own[:, None] == others[usable]
        selves = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
        found = Judge(Steps(tracks), Steps(their_tracks.take(usable)), selves, berths).events()
        return [each._replace(track=int(own[each.track])) for each in found]

    def loaded_blocks() -> Iterator[tuple[Array, Array, Tracks, Tracks]]:
        done = 0
        for blocks in _loads(routes, typical, judged):
            loaded = take(rows := np.unique(np.concatenate([np.r_[own, others] for own, others in blocks])))
            for own, others in blocks:
                yield own, others, loaded.take(rows.searchsorted(own)), loaded.take(rows.searchsorted(others))
            progress(min((done := done + sum(len(own) for own, _ in blocks)) / len(judged), 1))

    events = [*chain.from_iterable(map_ahead(lambda each: judge(*each), loaded_blocks()))]
    is_wanted = np.isin([each.track for each in events], judged)
    return sorted(compress(events, is_wanted), key=lambda event: -event.score)


def _loads(routes: Array, typical: Array, judged: Array) -> Iterator[list[tuple[Array, Array]]]:
    """Blocks of one route's tracks, each with the others that they are compared with, in lists to load together."""
    others = {int(routes[typical[group[0]]]): typical[group] for group in groups_of(routes[typical])}
    blocks: list[tuple[Array, Array]] = []
    count = 0
    for group in groups_of(routes[judged]):
        if (theirs := others.get(int(routes[judged[group[0]]]))) is None:
            continue
        # A few tracks alone cannot show what is a habit of the route, so others are judged along with them.
        together = np.union1d(judged[group], theirs[: max(FEWEST_TOGETHER - len(group), 0)])
        for own in np.array_split(together, -(-len(together) // BLOCK_TRACKS)):
            blocks.append((own, theirs[:OTHERS]))
            if (count := count + len(own)) >= TRACKS_AT_ONCE:
                yield blocks
                blocks, count = [], 0
    if blocks:
        yield blocks


def ends_of(tracks: Tracks) -> Array:
    samples = tracks.samples[np.r_[tracks.offsets[:-1], tracks.offsets[1:] - 1]]
    return np.column_stack([samples["lat"], samples["lon"]])
