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


def join_objects(sources: Sequence[Positions]) -> list[Positions]:
    """The sources, with each such object under one key."""
    keys = {key: first for key, first in earliest_keys(sources).items() if key != first}
    return [
        replace(
            source,
            labels=[
                label._replace(key=keys[label.key]) if label.key in keys else label for label in source.labels
            ],
        )
        for source in sources
    ]


def earliest_keys(sources: Sequence[Positions]) -> dict[str, str]:
    """For each key that is no real id, that of the earliest object that a chain of shared fixes links it to."""
    keys = sorted({label.key for source in sources for label in source.labels if label.is_local})
    if len(keys) < 2:
        return {key: key for key in keys}
    numbers = {key: number for number, key in enumerate(keys)}
    owners = np.concatenate(
        [
            np.array([numbers.get(label.key, -1) for label in each.labels], np.int32)[each.label_of]
            for each in sources
        ]
    )
    return {key: keys[first] for key, first in zip(keys, _earliest(sources, owners, len(keys)), strict=True)}


def _earliest(sources: Sequence[Positions], owners: Array, count: int) -> Array:
    """`owners` has each row's object, by its number or -1 for a real id."""
    time, lat, lon = (
        np.concatenate([each.samples[field] for each in sources]) for field in ("time", "lat", "lon")
    )
    rows = np.flatnonzero(
        (owners >= 0) & ~np.isnan(time) & (np.concatenate([each.faults for each in sources]) == 0)
    )
    ends = np.array([[np.inf], [-np.inf]]).repeat(count, axis=1)
    np.minimum.at(ends[0], owners[rows], time[rows])
    np.maximum.at(ends[1], owners[rows], time[rows])
    ranks = ends[0].argsort(kind="stable").argsort()
    # Exports may differ in their decimals.
    exact, lat, lon = lat + 1j * lon, lat.round(DECIMALS), lon.round(DECIMALS)
    # Sorting by one number finds the few rows that could be shared, far faster than sorting by three.
    sums = time[rows] + 1e5 * lat[rows] + np.pi * 1e5 * lon[rows]
    order = sums.argsort()
    is_repeat = ~changes(sums[order])
    rows = rows[order[is_repeat | np.roll(is_repeat, -1)]]
    rows = rows[np.lexsort((ranks[owners[rows]], lon[rows], lat[rows], time[rows]))]
    twins = rows[latest(changes(time[rows], lat[rows], lon[rows]))]
    is_shared = owners[rows] != owners[twins]
    rows, twins = rows[is_shared], twins[is_shared]

    earliest = np.arange(count)
    rows_of = {int(owners[own[0]]): own for own in groups_of(owners)} if len(rows) else {}
    for group in groups_of(ranks[owners[rows]]):
        own, linked = rows_of[owners[rows[group[0]]]], [owners[rows[group[0]]]]
        for pair in (group[each] for each in groups_of(earliest[owners[twins[group]]])):
            shared, others = rows[pair], owners[twins[pair]]
            meanwhile = np.count_nonzero(
                (time[own] >= ends[0, others].min()) & (time[own] <= ends[1, others].max())
            )
            is_enough = len(np.unique(lat[shared] + 1j * lon[shared])) >= FEWEST_PLACES
            is_enough |= int(np.count_nonzero(exact[shared] == exact[twins[pair]])) >= FEWEST_AT_REST
            if is_enough and 2 * len(pair) >= meanwhile:
                linked.append(earliest[others[0]])
        earliest[np.isin(earliest, linked)] = min(linked, key=ranks.__getitem__)
    return earliest
