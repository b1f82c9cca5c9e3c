"""Which labels the positions of each track carry, and the attributes that follow from them."""

from collections import defaultdict

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.positions import Label


def tracks_at(time: Array, objects: Array, order: Array, first: Array, rows: Array) -> Array:
    """For each of `rows`, the track of its object that was under way at its time, or -1."""
    if not (len(rows) and len(order)):
        return np.full(len(rows), -1)
    starts = np.flatnonzero(first)
    began, ended = np.fmin.reduceat(time[order], starts), np.fmax.reduceat(time[order], starts)
    owners = objects[order[starts]]
    # Complex numbers sort by their real part first. An object's untimed tracks come last.
    moments = objects[rows] + 1j * np.nan_to_num(time[rows])
    by_start = np.argsort(beginnings := owners + 1j * np.nan_to_num(began, nan=1e18))
    found = by_start[beginnings[by_start].searchsorted(moments, "right") - 1]
    return np.where(
        (owners[found] == objects[rows]) & (time[rows] >= began[found]) & (time[rows] <= ended[found]),
        found,
        -1,
    )


def label_tallies(count: int, track_of: Array, label_of: Array) -> list[dict[int, int]]:
    """For each track, how many of its positions carry each label."""
    tallies: list[dict[int, int]] = [{} for _ in range(count)]
    pairs, counts = np.unique(track_of << 32 | label_of, return_counts=True)
    for pair, rows in zip(pairs.tolist(), counts.tolist(), strict=True):
        tallies[pair >> 32][pair & 0xFFFFFFFF] = rows
    return tallies


def commonest_attributes(labels: list[Label], tally: dict[int, int]) -> dict[str, str]:
    if len(tally) == 1:
        return dict(labels[next(iter(tally))].attributes)
    votes: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for label, count in tally.items():
        for name, value in labels[label].attributes:
            votes[name][value] = votes[name].get(value, 0) + count
    return {name: max(sorted(counts), key=counts.__getitem__) for name, counts in votes.items()}
