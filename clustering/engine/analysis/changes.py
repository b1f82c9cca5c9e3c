"""How the clusters of two results differ. Clusters go by their lasting numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clustering.tracks.arrays import Array

# What happened out there, and what only the clustering did with tracks that it already had.
TRAFFIC_KINDS = ("new", "vanished", "silent", "growing", "shrinking")
REGROUPING_KINDS = ("split", "merged", "formed", "dissolved")
KINDS = TRAFFIC_KINDS + REGROUPING_KINDS
NOWHERE = -1


class Change(NamedTuple):
    kind: str
    cluster: int
    # Its sizes in the two results.
    before: int
    after: int
    # The cluster that it was split from, or merged into.
    other: int | None = None
    # Trips a day in the new period, and in the same hours of like days before it.
    per_day: float | None = None
    usual_per_day: float | None = None


def changes_between(
    before: Mapping[int, int],
    after: Mapping[int, int],
    moves: tuple[Array, Array],
    rates: Mapping[int, tuple[float, float]],
) -> list[Change]:
    """`before` and `after` are sizes, and `rates` are those of the clusters with unusual traffic.

    `moves` has the old and the new cluster of each track that both results have, or NOWHERE for an outlier.
    """
    (then, now), changes = moves, []
    for cluster in after.keys() - before.keys():
        sources, size = then[now == cluster], after[cluster]
        source = _main(sources, size)
        kind = "split" if source else "formed" if 2 * len(sources) > size else "new"
        changes.append(Change(kind, cluster, 0, size, source))
    for cluster in before.keys() - after.keys():
        targets, size = now[then == cluster], before[cluster]
        target = _main(targets, size)
        kind = "merged" if target else "dissolved" if 2 * len(targets) > size else "vanished"
        changes.append(Change(kind, cluster, size, 0, target))
    for cluster in before.keys() & after.keys() & rates.keys():
        rate, usual = rates[cluster]
        kind = "growing" if rate > usual else "shrinking" if rate else "silent"
        changes.append(
            Change(kind, cluster, before[cluster], after[cluster], None, round(rate, 1), round(usual, 1))
        )
    return sorted(changes, key=lambda change: (KINDS.index(change.kind), change.cluster))


def _main(clusters: Array, size: int) -> int | None:
    """The cluster that accounts for more than half of `size` tracks."""
    counts = np.bincount(clusters[clusters != NOWHERE], minlength=1)
    return int(counts.argmax()) if 2 * counts.max() > size else None
