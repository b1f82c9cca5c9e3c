"""How the clusters of two results differ. Clusters go by their lasting numbers."""

from collections.abc import Mapping
from typing import NamedTuple

KINDS = ("new", "vanished", "split", "merged", "growing", "shrinking")
# A cluster is growing or shrinking once it differs by both this share and this many tracks.
NOTABLE_SHARE = 0.2
NOTABLE_TRACKS = 5


class Change(NamedTuple):
    kind: str
    cluster: int
    before: int
    after: int
    # The cluster that it was split from, or merged into.
    other: int | None = None


def changes_between(
    before: Mapping[int, int], after: Mapping[int, int], flows: Mapping[tuple[int, int], int]
) -> list[Change]:
    """`before` and `after` are sizes. `flows` counts the shared tracks by their old and new cluster."""
    changes = []
    for cluster in after.keys() - before.keys():
        source = _main({old: count for (old, new), count in flows.items() if new == cluster}, after[cluster])
        changes.append(Change("split" if source else "new", cluster, 0, after[cluster], source))
    for cluster in before.keys() - after.keys():
        target = _main({new: count for (old, new), count in flows.items() if old == cluster}, before[cluster])
        changes.append(Change("merged" if target else "vanished", cluster, before[cluster], 0, target))
    for cluster in before.keys() & after.keys():
        # What a split took or a merge brought has been told already.
        told = sum(each.before - each.after for each in changes if each.other == cluster)
        gain = after[cluster] - before[cluster]
        least = max(NOTABLE_SHARE * before[cluster], NOTABLE_TRACKS)
        if min(abs(gain), abs(gain - told)) >= least:
            changes.append(
                Change("growing" if gain > 0 else "shrinking", cluster, before[cluster], after[cluster])
            )
    return sorted(changes, key=lambda change: (KINDS.index(change.kind), change.cluster))


def _main(counts: Mapping[int, int], size: int) -> int | None:
    """The cluster that accounts for more than half of `size` tracks."""
    return next((cluster for cluster, count in counts.items() if 2 * count > size), None)
