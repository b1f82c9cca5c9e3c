"""Which of a run's tracks pass a filter or touch a shape, as masks of its snapshot. No table is joined to theirs."""

from typing import Any

import numpy as np
from django.db.models import Q

from clustering.models import Dataset, Track
from clustering.models.filters import TrackFilter
from clustering.models.line_queries import box_of, copies_of, drawn_across, passing_through
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import is_any_of, keys_of
from clustering.tracks.arrays import Array
from clustering.tracks.skeletons import sift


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
    return members.has(keys_of(dataset.tracks.filter(condition)))


def touching(members: Snapshot, among: Array, shape: Any, *, in_full: bool = False) -> Array:
    """Of those in a mask: as the map draws them or, for a box, `in_full`."""
    touches, copies = np.zeros(members.size, bool), copies_of(shape)
    for copy, (sure, rows) in zip(copies, sift(members.skeletons, copies), strict=True):
        touches[sure] = True
        if len(keys := np.sort(members.track_ids[rows[among[rows]]])):
            doubtful = Track.objects.filter(is_any_of("id", keys))
            condition = passing_through(doubtful, [copy]) if in_full else drawn_across([copy])
            touches |= members.has(keys_of(doubtful.filter(condition)))
    return np.logical_and(touches, among)
