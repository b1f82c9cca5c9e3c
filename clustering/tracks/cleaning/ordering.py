"""Putting each object's rows in travel order, with one position for each moment."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import unit_vectors
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import bounds, changes, latest, soonest


def travel_order(samples: Array, objects: Array, files: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """Order rows that come grouped by object, then by file, in file order.

    Returns the indices to keep, in travel order; the `first` mask of their recordings; and a `Reason`
    for every row. A recording is all of an object's timed rows, or its rows in a file that has no times.
    Of two rows for one place and time, the earlier file's stays; within a file, values and `ranks` decide.
    """
    reasons = np.zeros(len(samples), np.uint8)
    moments, places = samples["time"].copy(), np.zeros(len(samples), np.int64)
    if np.isnan(moments).any():
        _place_untimed(samples, objects, files, moments, places, reasons)
    order = np.flatnonzero(reasons == Reason.KEPT)
    if (~changes(objects[order])[1:] & (moments[order[1:]] <= moments[order[:-1]])).any():
        order = order[np.lexsort((places[order], moments[order], objects[order]))]
        for reason in (Reason.DUPLICATE, Reason.SAME_TIME):
            first = changes(objects[order], moments[order], places[order])
            losers = _losers(samples, order, first, objects, files, ranks, reason)
            reasons[order[losers]] = reason
            order = np.delete(order, losers)
    untimed_file = np.where(np.isinf(moments), files, -1)
    return order, changes(objects[order], untimed_file[order]), reasons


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


def _losers(
    samples: Array, order: Array, first: Array, objects: Array, files: Array, ranks: Array, reason: Reason
) -> Array:
    """Places in `order` of the rows that give way to another of the same moment, whatever the file order."""
    alone = first & np.append(first[1:], True)
    tied = np.flatnonzero(~alone)
    if not len(tied):
        return tied
    moment, rows = first.cumsum()[tied], samples.take(order[tied])
    detour = np.zeros(len(tied))
    if reason == Reason.SAME_TIME:
        here = unit_vectors(rows["lat"], rows["lon"])
        for nearest in (latest(alone)[tied], soonest(alone)[tied]):
            neighbours = order.take(nearest, mode="clip")
            usable = (nearest >= 0) & (nearest < len(order)) & (objects[neighbours] == objects[order[tied]])
            there = unit_vectors(samples["lat"][neighbours], samples["lon"][neighbours])
            detour += usable * np.linalg.norm(here - there, axis=1)
    measured = (ranks[order[tied]], rows["heading"], rows["speed"], rows["altitude"])
    best_first = np.lexsort((*measured, files[order[tied]], rows["lon"], rows["lat"], detour, moment))
    same = (moment, rows["lat"], rows["lon"]) if reason == Reason.DUPLICATE else (moment,)
    losers: Array = tied[best_first][~changes(*(key[best_first] for key in same))]
    return losers
