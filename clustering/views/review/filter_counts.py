from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, FilteredRelation, Q

from clustering.models import Dataset, Run, Track
from clustering.models.filters import TrackFilter
from clustering.models.runs import in_doubt


class FilterCounts(NamedTuple):
    """How many tracks pass the filter: of the dataset's current ones, of each cluster's, and of the queue's."""

    current: int
    by_cluster: dict[UUID, int]
    doubts: int


def count_passing(dataset: Dataset, run: Run | None, track_filter: TrackFilter) -> FilterCounts | None:
    """In one query, because a search by area is too slow to repeat."""
    if not track_filter.stored():
        return None
    tracks = Track.objects.filter(track_filter.condition(dataset.pk), dataset=dataset)
    if run is None:
        return FilterCounts(tracks.current().count(), {}, 0)
    counts = (
        tracks.alias(member=FilteredRelation("memberships", condition=Q(memberships__run=run)))
        .values("member__cluster")
        .annotate(
            all=Count("pk", filter=Q(member__outlier=False)),
            current=Count("pk", filter=Q(retired_at=None)),
            doubts=Count("pk", filter=in_doubt("member__")),
        )
    )
    return FilterCounts(
        sum(row["current"] for row in counts),
        {row["member__cluster"]: row["all"] for row in counts},
        sum(row["doubts"] for row in counts),
    )
