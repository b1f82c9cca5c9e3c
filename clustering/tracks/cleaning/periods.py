"""The periods that positions and trips cover, in Unix seconds. Whatever has no times covers all time."""

from collections.abc import Sequence

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.clocks import mended_times
from clustering.tracks.positions import Positions
from clustering.tracks.spans import bounds, changes

Period = tuple[float, float]
ALWAYS: Period = (-np.inf, np.inf)
NEVER: Period = (np.inf, -np.inf)


def periods_of_objects(positions: Positions) -> dict[str, Period]:
    """Of their valid rows, with the times as cleaning will take them."""
    keys, rows, offsets = positions.rows_by_object()
    is_valid = positions.faults[rows] == 0
    rows, objects = rows[is_valid], np.repeat(np.arange(len(keys)), np.diff(offsets))[is_valid]
    since, until = np.repeat([NEVER], len(keys), axis=0).T
    if len(rows):
        files = np.unique([label.file for label in positions.labels], return_inverse=True)[1]
        first = changes(objects, files[positions.label_of[rows]])
        times, starts = mended_times(positions.samples.take(rows), first), bounds(first)[0]
        np.minimum.at(since, objects[starts], np.nan_to_num(np.fmin.reduceat(times, starts), nan=-np.inf))
        np.maximum.at(until, objects[starts], np.nan_to_num(np.fmax.reduceat(times, starts), nan=np.inf))
    return dict(zip(keys, zip(since.tolist(), until.tolist(), strict=True), strict=True))


def union(*periods: Period) -> Period:
    return min(since for since, _ in periods), max(until for _, until in periods)


def overlap(one: Period, other: Period) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def chains(periods: Sequence[Period]) -> tuple[Array, Array]:
    """Joins periods that overlap or touch. Gives each one's chain, and the chains' periods (chains, 2) in order."""
    table = np.array(periods, float).reshape(-1, 2)
    order = table[:, 0].argsort(kind="stable")
    since, until = table[order, 0], np.maximum.accumulate(table[order, 1])
    first = since > np.r_[-np.inf, until[:-1]][: len(since)]
    first[:1] = True
    starts, ends = bounds(first)
    chain = np.empty(len(table), int)
    chain[order] = first.cumsum() - 1
    return chain, np.column_stack([since[starts], until[ends - 1]])


def within(moments: Array, periods: Array) -> Array:
    """Whether each moment is in one of some chains' periods."""
    found: Array = periods[:, 0].searchsorted(moments, "right") > periods[:, 1].searchsorted(moments)
    return found
