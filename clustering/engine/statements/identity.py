"""Which of a series' clusters each label of a partition is.

Clusters claim labels one at a time, in an order that later runs only add to. So a partition that comes again gets
the same clusters, whatever came between.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from clustering.engine.statements.log import NO_CLUSTER, Found, Log, Rows
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# A claim needs this many tracks in the label, or half of those that it was made with.
FEWEST_SHARED = 3
# A name goes by the tracks that it was given to, and a little less by those that founded its cluster.
FOUNDERS_WEIGHT = 0.99


def identify(
    rows: Rows, is_member: Array, log: Log, sighted: Sequence[Found], stated: Sequence[Found]
) -> dict[int, int]:
    """Cluster numbers by label. A label that is left out is new to the series."""
    claims = _Claims(rows, is_member)
    founders: dict[int, Array] = {}
    named = {
        statement.cluster: (found.rows, len(statement.entries))
        for statement, found in zip(log.statements, stated, strict=True)
        if statement.kind == "describe" and len(statement.entries)
    }
    groups = list(_groups(log, sighted))
    for cluster, some, _ in groups:
        founders.setdefault(cluster, some)
    for cluster, (some, size) in sorted(named.items()):
        claims.make(cluster, some, size, founders.get(cluster, some[:0]))

    so_far: defaultdict[int, Array] = defaultdict(lambda: np.empty(0, int))
    sizes: Counter[int] = Counter()
    for cluster, some, size in groups:
        if cluster not in claims.labels and claims.is_free.any():
            so_far[cluster] = np.r_[so_far[cluster], some]
            sizes[cluster] += size
            claims.make(cluster, so_far[cluster], sizes[cluster], some[:0])
    return {label: cluster for cluster, label in claims.labels.items()}


def _groups(log: Log, sighted: Sequence[Found]) -> Iterator[tuple[int, Array, int]]:
    """For each cluster of each sighting: its number, the rows that it has now, and how many tracks it had."""
    for sighting, found in zip(log.sightings, sighted, strict=True):
        sizes = np.bincount(sighting.entries["cluster"])
        for group in groups_of(found.clusters):
            if (cluster := int(found.clusters[group[0]])) != NO_CLUSTER:
                yield cluster, found.rows[group], int(sizes[cluster])


class _Claims:
    def __init__(self, rows: Rows, is_member: Array) -> None:
        self.of_row, self.is_member, count = rows.labels, is_member, rows.labels.max() + 1
        self.sizes = np.bincount(rows.labels, is_member)
        self.is_free = np.bincount(rows.labels[: rows.own], minlength=count) > 0
        # Ties go by the tracks, since the labels' own order may differ from run to run.
        self.least_keys = np.full(count, np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(self.least_keys, rows.labels, rows.extents["key"])
        self.labels: dict[int, int] = {}

    def make(self, cluster: int, rows: Array, size: int, founders: Array) -> None:
        """Gives the cluster the free label with most of these rows, if the two share half of the smaller one."""
        rows, founders = np.unique(rows), np.unique(founders)
        shared = self._counts(rows)
        enough = np.maximum(np.minimum(len(rows), self.sizes) / 2, min(FEWEST_SHARED, size / 2))
        if len(fitting := np.flatnonzero(self.is_free & (shared >= enough))):
            scores = shared / len(rows) + FOUNDERS_WEIGHT * self._counts(founders) / max(len(founders), 1)
            best = int(fitting[np.lexsort([self.least_keys[fitting], -scores[fitting]])[0]])
            self.labels[cluster], self.is_free[best] = best, False

    def _counts(self, rows: Array) -> Array:
        return np.bincount(self.of_row[rows], self.is_member[rows], len(self.sizes))
