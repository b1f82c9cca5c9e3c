"""Which of a run's tracks pass a filter."""

import numpy as np
from django.db.models import Q

from clustering.models import Run, Track
from clustering.models.filters import TrackFilter
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array


def passing(run: Run, members: Snapshot, shown: TrackFilter) -> Array:
    """A mask of the `members`. Only an area or an attribute takes a query."""
    passes = np.ones(members.size, bool)
    if shown.since:
        passes &= members.extents["end"] >= shown.since.timestamp()
    if shown.until:
        passes &= members.starts <= shown.until.timestamp()
    if shown.area or shown.attributes:
        passes &= matching(run, members, shown.whenever().condition(run.series.dataset_id))
    return passes


def matching(run: Run, members: Snapshot, condition: Q) -> Array:
    """The mask of the `members` whose tracks meet a condition. It joins no table to theirs."""
    return members.has(keys_of(Track.objects.filter(condition, dataset=run.series.dataset_id)))
