"""Which of a run's tracks pass a filter or touch a shape, as masks of its snapshot. No table is joined to theirs."""

from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import Count, Max, Q

from clustering.models import Dataset, Track
from clustering.models.filters import TrackFilter
from clustering.models.line_queries import box_of, copies_of, drawn_across, passing_through
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import is_any_of, keys_of
from clustering.tracks.arrays import Array
from clustering.tracks.skeletons import sift

# Each click under a filter makes several requests, which all ask the database the same.
KEPT_ANSWERS = 16


def passing(dataset: Dataset, members: Snapshot, shown: TrackFilter) -> Array:
    passes = np.ones(members.size, bool)
    if shown.since:
        passes &= members.extents["end"] >= shown.since.timestamp()
    if shown.until:
        passes &= members.starts <= shown.until.timestamp()
    if shown.attributes:
        passes &= matching(dataset, members, shown.having_attributes())
    return touching(members, passes, box_of(shown.area), in_full=True) if shown.area else passes


def matching(dataset: Dataset, members: Snapshot, condition: Q) -> Array:
    ended = dataset.jobs.aggregate(count=Count("finished_at"), last=Max("finished_at"))
    return members.has(_matching_keys(dataset.pk, condition, *ended.values()))


@lru_cache(KEPT_ANSWERS)
def _matching_keys(dataset_id: UUID, condition: Q, *jobs_ended: object) -> Array:
    """Only jobs change tracks, their segments and their attributes."""
    return keys_of(Track.objects.filter(condition, dataset=dataset_id))


def touching(members: Snapshot, among: Array, shape: Any, *, in_full: bool = False) -> Array:
    """Of those in a mask: as the map draws them or, for a box, `in_full`."""
    touches, copies = np.zeros(members.size, bool), copies_of(shape)
    for copy, (sure, rows) in zip(copies, sift(members.skeletons, copies), strict=True):
        touches[sure] = True
        if len(keys := np.sort(members.track_ids[rows[among[rows]]])):
            touches |= members.has(_touching_keys(keys.tobytes(), copy, in_full))
    return np.logical_and(touches, among)


@lru_cache(KEPT_ANSWERS)
def _touching_keys(keys: bytes, shape: Any, in_full: bool) -> Array:
    """A track's line never changes."""
    tracks = Track.objects.filter(is_any_of("id", np.frombuffer(keys, np.int64)))
    return keys_of(tracks.filter(passing_through(tracks, [shape]) if in_full else drawn_across([shape])))
