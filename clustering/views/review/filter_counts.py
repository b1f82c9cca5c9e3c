from typing import NamedTuple

import numpy as np

from clustering.models import Dataset, Run
from clustering.models.filters import TrackFilter
from clustering.services.passing import passing
from clustering.services.snapshots import snapshot_of
from clustering.services.totals import totals_of
from clustering.storage.bulk_rows import is_any_of, keys_of


class FilterCounts(NamedTuple):
    """How many tracks pass the filter: of the dataset's current ones, of each cluster's, and of the queue's."""

    current: int
    # By number.
    by_cluster: dict[int, int]
    doubts: int


def count_passing(dataset: Dataset, run: Run | None, track_filter: TrackFilter) -> FilterCounts | None:
    if not track_filter.stored():
        return None
    tracks = dataset.tracks.current()
    if run is None:
        return FilterCounts(track_filter.applied(tracks).count(), {}, 0)
    passes = passing(dataset, members := snapshot_of(run), track_filter)
    is_current = ~members.has(keys_of(dataset.tracks.exclude(retired_at=None)))
    current = np.count_nonzero(passes & is_current)
    if np.count_nonzero(is_current) < totals_of(dataset).tracks:
        others = (keys := keys_of(tracks))[~np.isin(keys, members.track_ids)]
        current += track_filter.applied(tracks.filter(is_any_of("id", others))).count()
    by_cluster = dict(enumerate(np.bincount(members.counted[passes]).tolist()))
    doubts = np.count_nonzero(passes & members.has(keys_of(run.doubts(), "track")))
    return FilterCounts(int(current), by_cluster, int(doubts))
