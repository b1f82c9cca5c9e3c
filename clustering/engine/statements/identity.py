"""Which of a series' clusters each label of a partition is.

Clusters claim labels one at a time, in an order that later runs only add to. So a partition that comes again gets
the same clusters, whatever came between.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from clustering.engine.statements.log import NO_CLUSTER, Found, Rows, Sighting, Statement
from clustering.tracks.arrays import Array
from clustering.tracks.spans import groups_of

# A claim needs this many tracks in the label, or half of those that it was made with,
FEWEST_SHARED = 3
# and this share of the smaller of the two, however much the label has grown since.
LEAST_SHARE = 0.1
# A name goes by the tracks that it was given to, and a little less by those that founded its cluster.
FOUNDERS_WEIGHT = 0.99


class Identities:
    """`numbers` has the cluster of each label that is not new to the series.

    `picks` are the clusters that had to pick one of their parts. The log records those tracks, as the subjects of
    a sighting, so that a close call does not go the other way once the tracks change a little.
    """

    def __init__(self, rows: Rows, is_member: Array, first_seen: Array) -> None:
        self.numbers: dict[int, int] = {}
        self.picks: list[int] = []
        self._labels, self._is_member, self._first_seen = rows.labels, is_member, first_seen
        self._sizes = np.bincount(rows.labels, is_member)
        self._is_free = np.bincount(rows.labels[: rows.own], minlength=len(self._sizes)) > 0
        self._sizes_at: dict[int, Array] = {}
        self._picked: defaultdict[int, list[Array]] = defaultdict(list)
        self._placed: set[int] = set()
        # Ties go by the tracks, since the labels' own order may differ from run to run.
        self._least_keys = np.full(len(self._sizes), np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(self._least_keys, rows.labels, rows.extents["key"])

    def settle(
        self,
        sightings: Sequence[Sighting],
        sighted: Sequence[Found],
        descriptions: Sequence[Statement],
        stated: Sequence[Found],
    ) -> None:
        """Described clusters claim first, by number, and then each sighting's."""
        groups = []
        for sighting, found in zip(sightings, sighted, strict=True):
            sizes = np.bincount(sighting.entries["cluster"], ~sighting.entries["is_subject"])
            for group in groups_of(2 * found.clusters + found.is_subject):
                cluster, rows = int(found.clusters[group[0]]), found.rows[group]
                if found.is_subject[group[0]]:
                    self._picked[cluster].append(rows)
                elif cluster != NO_CLUSTER:
                    groups.append((cluster, rows, int(sizes[cluster])))

        founders = {cluster: rows for cluster, rows, _ in reversed(groups)}
        described = {
            statement.cluster: (found.rows, len(statement.entries))
            for statement, found in zip(descriptions, stated, strict=True)
            if len(statement.entries)
        }
        for cluster, (rows, size) in sorted(described.items()):
            self._claim(cluster, rows, size, founders.get(cluster, rows[:0]))

        so_far: defaultdict[int, Array] = defaultdict(lambda: np.empty(0, int))
        counts: Counter[int] = Counter()
        for cluster, rows, size in groups:
            if cluster not in self._placed and self._is_free.any():
                so_far[cluster] = np.r_[so_far[cluster], rows]
                counts[cluster] += size
                self._claim(cluster, so_far[cluster], counts[cluster], rows[:0])

    def _claim(self, cluster: int, rows: Array, size: int, founders: Array) -> None:
        """Gives the cluster the free label with most of these rows, if the two share half of the smaller one."""
        if not len(rows := np.unique(rows)):
            return
        # A label is measured as it was when these tracks were seen, so that its growth makes no difference.
        if (rank := int(self._first_seen[rows].max())) not in self._sizes_at:
            self._sizes_at[rank] = self._counts(np.flatnonzero(self._first_seen <= rank))
        shared = self._counts(rows)
        fits = self._is_free & (2 * shared >= np.minimum(len(rows), self._sizes_at[rank]))
        fits &= shared >= np.maximum(
            LEAST_SHARE * np.minimum(len(rows), self._sizes), min(FEWEST_SHARED, size / 2)
        )
        if not len(fitting := np.flatnonzero(fits)):
            return
        scores = shared / len(rows) + FOUNDERS_WEIGHT * self._counts(founders) / max(len(founders), 1)
        best = int(fitting[np.lexsort([self._least_keys[fitting], -scores[fitting]])[0]])
        if len(fitting) > 1 and 3 * shared[best] < 2 * len(rows):
            earlier = (
                label
                for pick in self._picked[cluster]
                for label in fitting[2 * self._counts(pick)[fitting] > len(pick)]
            )
            if (again := next(earlier, None)) is None:
                self.picks.append(cluster)
            else:
                best = int(again)
        self.numbers[best], self._is_free[best] = cluster, False
        self._placed.add(cluster)

    def _counts(self, rows: Array) -> Array:
        return np.bincount(self._labels[rows], self._is_member[rows], len(self._sizes))
