"""Objects with no real id that share fixes are one, as two overlapping exports of a boat's log are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.positions import Positions
from clustering.tracks.spans import changes, groups_of, latest

# Two objects may meet, or be parked together. One object shares so many places, and half its fixes meanwhile.
FEWEST_PLACES, DECIMALS = 3, 4
# At rest it has to share this many fixes to the last digit.
FEWEST_AT_REST = 10


def join_objects(sources: Sequence[Positions], settled: Sequence[Positions] = ()) -> list[Positions]:
    """The sources, with each such object under the key of a `settled` one, or else of the earliest."""
    everything = [*settled, *sources]
    keys = list(
        dict.fromkeys(label.key for source in everything for label in source.labels if label.is_local)
    )
    if len(keys) < 2:
        return list(sources)
    numbers = {key: number for number, key in enumerate(keys)}
    before = np.concatenate(
        [
            np.array([numbers.get(label.key, -1) for label in each.labels], np.int32)[each.label_of]
            for each in everything
        ]
    )
    fixed = sum(map(len, settled))
    owners = _joined_owners(everything, before, fixed)
    joined, offsets = [], fixed + np.cumsum([0, *map(len, sources)])
    for source, own in zip(sources, map(slice, offsets, offsets[1:]), strict=False):
        if (owners[own] == before[own]).all():
            joined.append(source)
            continue
        pairs, label_of = np.unique(
            source.label_of.astype(np.int64) << 32 | owners[own] + 1, return_inverse=True
        )
        labels = [
            label._replace(key=keys[owner]) if owner >= 0 else label
            for label, owner in (
                (source.labels[pair >> 32], (pair & 0xFFFFFFFF) - 1) for pair in pairs.tolist()
            )
        ]
        joined.append(replace(source, labels=labels, label_of=label_of.astype("<u4")))
    return joined


def _joined_owners(sources: Sequence[Positions], owners: Array, fixed: int) -> Array:
    """Each row's object, by its number or -1 for a real id. The first `fixed` rows keep theirs."""
    time, lat, lon = (
        np.concatenate([each.samples[field] for each in sources]) for field in ("time", "lat", "lon")
    )
    rows = np.flatnonzero(
        (owners >= 0) & ~np.isnan(time) & (np.concatenate([each.faults for each in sources]) == 0)
    )
    starts = np.full(owners.max() + 1, np.inf)
    np.minimum.at(starts, owners[rows], np.where(rows < fixed, -np.inf, time[rows]))
    ranks = starts.argsort(kind="stable").argsort()
    ends = np.array([[np.inf], [-np.inf]]).repeat(len(starts), axis=1)
    np.minimum.at(ends[0], owners[rows], time[rows])
    np.maximum.at(ends[1], owners[rows], time[rows])
    # Exports may differ in their decimals.
    exact, lat, lon = lat + 1j * lon, lat.round(DECIMALS), lon.round(DECIMALS)
    # Sorting by one number finds the few rows that could be shared, far faster than sorting by three.
    sums = time[rows] + 1e5 * lat[rows] + np.pi * 1e5 * lon[rows]
    order = sums.argsort()
    is_repeat = ~changes(sums[order])
    rows = rows[order[is_repeat | np.roll(is_repeat, -1)]]
    rows = rows[np.lexsort((ranks[owners[rows]], lon[rows], lat[rows], time[rows]))]
    twins = rows[latest(changes(time[rows], lat[rows], lon[rows]))]
    is_shared = (owners[rows] != owners[twins]) & np.isfinite(starts[owners[rows]])
    rows, twins = rows[is_shared], twins[is_shared]

    joined, rows_of = (
        owners.copy(),
        {int(owners[own[0]]): own for own in groups_of(owners)} if len(rows) else {},
    )
    for group in groups_of(ranks[owners[rows]]):
        own, real = rows_of[owners[rows[group[0]]]], []
        for pair in (group[each] for each in groups_of(joined[twins[group]])):
            shared, others = rows[pair], owners[twins[pair]]
            meanwhile = np.count_nonzero(
                (time[own] >= ends[0, others].min()) & (time[own] <= ends[1, others].max())
            )
            is_enough = len(np.unique(lat[shared] + 1j * lon[shared])) >= FEWEST_PLACES
            is_enough |= int(np.count_nonzero(exact[shared] == exact[twins[pair]])) >= FEWEST_AT_REST
            if is_enough and 2 * len(pair) >= meanwhile:
                real.append(pair)
        if real:
            # A file that bridges two settled objects gives each the rows on its side, so that nothing is doubled.
            pairs = np.concatenate(real)
            pairs = pairs[rows[pairs].argsort()]
            joined[own] = joined[twins[pairs[rows[pairs].searchsorted(own).clip(max=len(pairs) - 1)]]]
    return joined
