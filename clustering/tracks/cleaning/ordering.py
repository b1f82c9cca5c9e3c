"""Putting each object's rows in travel order.

A "run" is rows that follow each other in one file and share a time, as they do where a clock is coarse.
"""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import unit_vectors
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import bounds, changes, latest, soonest


class TravelOrder:
    """Orders rows that come grouped by object, then by file, in file order.

    `order` has the indices to keep, and `reasons` says why each of the others is left out. Of two rows for one
    place and time, the earlier file's stays; within a file, values and `ranks` decide.
    """

    def __init__(self, samples: Array, objects: Array, files: Array, ranks: Array) -> None:
        self.samples, self.objects, self.files, self.ranks = samples, objects, files, ranks
        self.reasons = np.zeros(len(samples), np.uint8)
        self.moments, self.places = samples["time"].copy(), np.zeros(len(samples), np.int64)
        moments, places = self.moments, self.places
        if np.isnan(moments).any():
            _place_untimed(samples, objects, files, moments, places, self.reasons)
        self.order = order = np.flatnonzero(self.reasons == Reason.KEPT)
        self.is_sorted = not (
            ~changes(objects[order])[1:] & (moments[order[1:]] <= moments[order[:-1]])
        ).any()
        if not self.is_sorted:
            self.runs = changes(objects, files, moments, places).cumsum()
            starts, ends = bounds(changes(objects, files))
            # The first and last moment of each row's object in its file.
            self.edges = [
                np.repeat(edge.reduceat(moments, starts), ends - starts) for edge in (np.minimum, np.maximum)
            ]
            keys = (self._turns_in_runs(), self.runs, self.edges[0], places, moments, objects)
            self.order = order[np.lexsort([key[order] for key in keys])]
            self._drop_duplicates()

    def recordings(self) -> Array:
        """The `first` mask of the recordings: all of an object's timed rows, or its rows in a file with no times."""
        return changes(self.objects[self.order], np.where(np.isinf(self.moments), self.files, -1)[self.order])

    def clashes(self, order: Array, first: Array) -> Array:
        """The mask of the rows in `order` that give way to another run of the same moment in their recording."""
        lost = np.zeros(len(order), bool)
        if self.is_sorted:
            return lost
        alone, tied, moment = self._ties(order, first)
        rows, recording = order[tied], first.cumsum()
        here, detour = self._vectors(rows), np.zeros(len(tied))
        for nearest in (latest(alone)[tied], soonest(alone)[tied]):
            usable = (nearest >= 0) & (nearest < len(order))
            usable &= recording.take(nearest, mode="clip") == recording[tied]
            detour += usable * np.linalg.norm(here - self._vectors(order.take(nearest, mode="clip")), axis=1)
        sizes = np.bincount(self.runs)[self.runs[rows]]
        keys = (self.samples["lon"][rows], self.samples["lat"][rows], detour, -sizes)
        best = self._best(rows, moment, keys, 0)
        # One file may end, and the next begin, within a tick of a coarse clock.
        is_edge = np.any(
            [edge[some] == self.moments[some] for edge in self.edges for some in (rows, rows[best])], axis=0
        )
        goes_on = is_edge & (sizes[best] > 1) & (self.files[rows] != self.files[rows[best]])
        lost[tied] = (self.runs[rows] != self.runs[rows[best]]) & ~goes_on
        return lost

    def _turns_in_runs(self) -> Array:
        """Rises with file order, except where a file lists the newest first, as the ends of its runs then show."""
        turns = np.arange(len(self.runs))
        starts, ends = bounds(changes(self.runs))
        if len(starts) == len(turns):
            return turns
        span = changes(self.objects, self.files).cumsum()
        by_time = np.lexsort((self.moments[starts], span[starts]))
        heads, tails, owners = (
            self._vectors(starts[by_time]),
            self._vectors(ends[by_time] - 1),
            span[starts[by_time]],
        )
        gain = np.linalg.norm(heads[1:] - tails[:-1], axis=1) - np.linalg.norm(tails[1:] - heads[:-1], axis=1)
        is_reversed = np.bincount(owners[1:], gain * ~changes(owners)[1:], minlength=span[-1] + 1) > 0
        return np.where(is_reversed[span], -turns, turns)

    def _drop_duplicates(self) -> None:
        _, tied, moment = self._ties(self.order, changes(self.objects[self.order]))
        rows, lat, lon = self.order[tied], self.samples["lat"], self.samples["lon"]
        best = rows[self._best(rows, moment, (lon[rows], lat[rows]), 2)]
        # Within a run an object may come back to a place, as a planned round trip does.
        visits = changes(self.runs, lat, lon).cumsum()
        is_lost = (rows != best) & ((self.runs[rows] != self.runs[best]) | (visits[rows] == visits[best]))
        self.reasons[rows[is_lost]] = Reason.DUPLICATE
        self.order = np.delete(self.order, tied[is_lost])

    def _ties(self, order: Array, first: Array) -> tuple[Array, Array, Array]:
        """The mask of the rows with a moment to themselves, and the others' places and moments' numbers."""
        begins = first | changes(self.moments[order], self.places[order])
        alone = begins & np.append(begins[1:], True)
        return alone, np.flatnonzero(~alone), begins.cumsum()[~alone]

    def _best(self, rows: Array, moment: Array, keys: tuple[Array, ...], grouping: int) -> Array:
        """For each row, the index of the lowest by `keys` that shares its moment and the last `grouping` keys."""
        values = (self.samples[field][rows] for field in ("heading", "speed", "altitude"))
        ranked = np.lexsort((self.ranks[rows], *values, self.files[rows], *keys, moment))
        leads = changes(*(key[ranked] for key in (moment, *keys[len(keys) - grouping :])))
        best = np.empty_like(ranked)
        best[ranked] = ranked[latest(leads)]
        return best

    def _vectors(self, rows: Array) -> Array:
        return unit_vectors(self.samples["lat"][rows], self.samples["lon"][rows])


def _place_untimed(
    samples: Array, objects: Array, files: Array, moments: Array, places: Array, reasons: Array
) -> None:
    """Give each untimed row the moment of a timed neighbour in its file, and its place counted from it."""
    time, index = samples["time"], np.arange(len(samples))
    timed = ~np.isnan(time)
    starts, ends = bounds(changes(objects, files))
    group = np.repeat(np.arange(len(starts)), ends - starts)
    before, after = latest(timed), soonest(timed)
    anchor = np.where(before >= starts[group], before, np.where(after < ends[group], after, -1))
    moments[:] = np.where(anchor >= 0, time[anchor], np.inf)
    places[:] = np.where(anchor >= 0, index - anchor, index)

    # File order says nothing about an untimed row where the timed ones do not follow it either.
    backwards = (group[1:] == group[:-1]) & (moments[1:] < moments[:-1])
    reasons[~timed & np.isin(group, group[1:][backwards])] = Reason.NO_TIME

    repeated = np.isin(objects[starts], objects[starts][~changes(objects[starts])])
    seen = set()
    for start, end in np.column_stack([starts, ends])[repeated & (anchor[starts] < 0)]:
        content = (objects[start], samples[start:end].tobytes())
        if content in seen:
            reasons[start:end] = Reason.DUPLICATE
        seen.add(content)
