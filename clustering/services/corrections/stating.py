"""The entries of a new correction: its tracks and clusters, as the person sees them in a run."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet

from clustering.engine.statements.extents import entries_of
from clustering.models import Cluster, Membership, Run
from clustering.services.stored_features import extents_by_key
from clustering.storage.bulk_rows import columns_of, is_any_of
from clustering.tracks.arrays import Array

Members = QuerySet[Membership]
# A moved track belongs with this many of its cluster's others.
COMPANIONS = 40


def track_entries(members: Members, number: int | None = None, *, is_subject: bool = False) -> Array:
    """Each with its own cluster, unless a number is given."""
    tracks, numbers = np.array(columns_of(members, "track", "cluster__number"), int)
    return entries_of(extents_by_key(tracks), numbers if number is None else number, is_subject)


def group_entries(run: Run, clusters: Sequence[Cluster]) -> Array:
    """Outliers count only for a cluster that has nothing else."""
    bare = [each.cluster_id for each in run.cluster_summaries() if not each.members]
    members = run.memberships.filter(cluster__in=clusters)
    return track_entries(members.filter(outlier=False) | members.filter(cluster__in=bare))


def move_entries(run: Run, members: Members, into: Cluster | None) -> Array:
    """The tracks, and some others of the cluster that each is to be in. With None, that is its own."""
    subjects = track_entries(members, into.number if into else None, is_subject=True)
    [tracks] = columns_of(members, "track")
    others = run.memberships.filter(outlier=False).exclude(is_any_of("track_id", np.array(tracks)))
    clusters = run.series.clusters.filter(number__in=np.unique(subjects["cluster"]).tolist())
    company = [
        key
        for cluster in clusters
        for key in others.filter(cluster=cluster)
        .order_by("sample_key")
        .values_list("pk", flat=True)[:COMPANIONS]
    ]
    return np.concatenate([subjects, track_entries(Membership.objects.filter(pk__in=company))])


def name_entries(run: Run, cluster: Cluster) -> Array:
    """The tracks that the machine put in the cluster. Those that corrections brought are those corrections' own."""
    return track_entries(
        run.memberships.filter(machine_cluster=cluster, outlier_score__lte=1), cluster.number
    )
