"""How many tracks a dataset has, and how many of them a run lacks."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Count, Max, Min

from clustering.models import Dataset, Run, Track
from clustering.models.job_kinds import TRACK_KINDS
from clustering.models.jobs import State
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array


class Totals(NamedTuple):
    """Of the current tracks."""

    tracks: int
    objects: int
    first: datetime | None
    last: datetime | None


def totals_of(dataset: Dataset) -> Totals:
    changes = dataset.jobs.filter(kind__in=TRACK_KINDS, state=State.DONE)
    return _totals(dataset.pk, changes.aggregate(last=Max("finished_at"))["last"])


@lru_cache(1000)
def _totals(dataset_id: UUID, changed_at: datetime | None) -> Totals:
    """Tracks change only as such a job ends."""
    tracks = Track.objects.filter(dataset=dataset_id).current()
    return Totals(
        **tracks.aggregate(
            tracks=Count("pk"),
            objects=Count("object_key", distinct=True),
            first=Min("started_at"),
            last=Max("ended_at"),
        )
    )


def unplaced_keys(run: Run) -> Array:
    """Of the tracks that a new run would have, and this one has not."""
    keys = keys_of(run.series.tracks())
    lacking: Array = np.sort(keys[~np.isin(keys, snapshot_of(run).track_ids)])
    return lacking


def count_unplaced(run: Run) -> int:
    if (series := run.series).track_filter:
        return len(unplaced_keys(run)) + series.uncut_tracks().count()
    retired = snapshot_of(run).has(keys_of(series.dataset.tracks.exclude(retired_at=None)))
    return totals_of(series.dataset).tracks - int(np.count_nonzero(~retired))
