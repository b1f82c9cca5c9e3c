from typing import NamedTuple

import numpy as np

from clustering.models import Dataset, Run
from clustering.models.filters import TrackFilter
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import keys_of


class FilterCounts(NamedTuple):
    """How many tracks pass the filter: of the dataset's current ones, of each cluster's, and of the queue's."""

    current: int
    # By number.
    by_cluster: dict[int, int]
    doubts: int


def count_passing(dataset: Dataset, run: Run | None, track_filter: TrackFilter) -> FilterCounts | None:
    """With one search, because one by area is too slow to repeat."""
    if not track_filter.stored():
        return None
    keys = keys_of(dataset.tracks.filter(track_filter.condition(dataset.pk)))
    current = len(keys) - int(np.isin(keys_of(dataset.tracks.exclude(retired_at=None)), keys).sum())
    if run is None:
        return FilterCounts(current, {}, 0)
    members = snapshot_of(run)
    by_cluster = dict(enumerate(np.bincount(members.counted[members.has(keys)]).tolist()))
    return FilterCounts(current, by_cluster, int(np.isin(keys_of(run.doubts(), "track"), keys).sum()))
