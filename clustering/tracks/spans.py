"""Arrays cut into spans of neighbours, so that a rule handles every object or trip in one pass.

A span is described by `first`, a mask that is true on its first element.
"""

import numpy as np

from clustering.tracks.arrays import Array


def changes(*keys: Array) -> Array:
    """The `first` mask of the spans in which every key stays the same."""
    first = np.zeros(len(keys[0]), bool)
    first[:1] = True
    for key in keys:
        first[1:] |= key[1:] != key[:-1]
    return first


def bounds(first: Array) -> tuple[Array, Array]:
    """Where each span starts, and where the next does."""
    edges = np.append(np.flatnonzero(first), len(first))
    return edges[:-1], edges[1:]


def latest(mask: Array) -> Array:
    """For each element, the index of the last true one up to it; -1 before any."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))


def soonest(mask: Array) -> Array:
    """For each element, the index of the first true one from it on; the length after all."""
    indices: Array = len(mask) - 1 - latest(mask[::-1])[::-1]
    return indices


def covered(starts: Array, ends: Array, length: int) -> Array:
    """The mask of the union of the ranges `starts[i]:ends[i]`."""
    depth = np.bincount(starts, minlength=length + 1) - np.bincount(ends, minlength=length + 1)
    return depth.cumsum()[:-1] > 0


def quantiles(
    values: Array, groups: Array, count: int, share: float | Array, *, weight_cap: float = 0
) -> Array:
    """The `share` quantile of the non-negative values of each of `count` groups; 0 for an empty one.

    With a `weight_cap`, each value weighs as much as its size, up to the cap.
    """
    if not len(values):
        return np.zeros(count)
    # The bits of non-negative floats sort as the floats do, so one plain sort orders every group.
    keys = np.sort(groups.astype(np.int64) << 32 | values.astype(np.float32).view(np.int32))
    ordered = keys.astype(np.int32).view(np.float32)
    edges = keys.searchsorted(np.arange(count + 1) << 32)
    # Whole-number weights keep a group's answer exactly the same whatever groups come before it.
    weights = (np.minimum(ordered, weight_cap) * 100).astype(np.int64) + 1
    totals = np.concatenate([[0], weights.cumsum()])
    before, after = totals[edges[:-1]], totals[edges[1:]]
    picks = totals.searchsorted(before + np.ceil((after - before) * share).astype(np.int64)) - 1
    return np.where(after > before, ordered[picks], 0).astype(float)


def distinct(numbers: Array) -> Array:
    """In order. `np.unique` hashes whole numbers, which takes several times as long."""
    found: Array = (ordered := np.sort(numbers))[changes(ordered)]
    return found


def groups_of(keys: Array) -> list[Array]:
    """The indices of each distinct key, in their order, from the lowest key up."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(changes(keys[order])))[1:]


def spans_of(mask: Array) -> tuple[Array, Array]:
    """The starts and ends of the spans in which a mask is true."""
    starts, ends = bounds(changes(mask))
    return starts[mask[starts]], ends[mask[starts]]


def spread_ties(times: Array, starts: Array) -> Array:
    """Times that rise within each span: those that a coarse clock made equal are spaced evenly over its tick."""
    ticks = changes(times)
    ticks[starts] = True
    if ticks.all():
        return times.copy()
    begun, ended = bounds(ticks)
    before = np.diff(times[begun], prepend=np.nan)
    before[begun.searchsorted(starts)] = np.nan
    lengths, sizes = np.nan_to_num(np.fmin(before, np.roll(before, -1)), nan=1), ended - begun
    spread: Array = times + np.repeat(lengths / sizes, sizes) * (
        np.arange(len(times)) - np.repeat(begun, sizes)
    )
    return spread
