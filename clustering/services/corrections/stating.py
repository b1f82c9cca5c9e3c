"""The entries of a new correction: its tracks and clusters, as the person sees them in a run."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet

from clustering.models import Cluster, Membership, Run
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import keys_of
from clustering.tracks.arrays import Array

Members = QuerySet[Membership]
# A moved track belongs with this many of its cluster's others.
COMPANIONS = 40


def track_entries(run: Run, members: Members, number: int, *, is_subject: bool = False) -> Array:
    snapshot = snapshot_of(run)
    return snapshot.entries(snapshot.has(keys_of(members, "track")), number, is_subject)


def group_entries(run: Run, clusters: Sequence[Cluster]) -> Array:
    snapshot = snapshot_of(run)
    groups = snapshot.groups([each.number for each in clusters]).values()
    return snapshot.entries(np.concatenate([*map(snapshot.typical, groups)]))


def move_entries(run: Run, members: Members, into: Cluster | None) -> Array:
    """The tracks, and some others of the cluster that each is to be in. With None, that is its own."""
    snapshot = snapshot_of(run)
    is_subject = snapshot.has(keys_of(members, "track"))
    subjects = snapshot.entries(is_subject, into.number if into else None, is_subject=True)
    is_other = ~is_subject & ~snapshot.outliers
    groups = snapshot.groups(np.unique(subjects["cluster"]).tolist()).values()
    company = np.concatenate([rows[is_other[rows]][:COMPANIONS] for rows in groups])
    return np.concatenate([subjects, snapshot.entries(company)])


def name_entries(run: Run, cluster: Cluster) -> Array:
    """The tracks that the machine put in the cluster. Those that corrections brought are those corrections' own."""
    snapshot = snapshot_of(run)
    return snapshot.entries(
        (snapshot.machine == cluster.number) & (snapshot.outlier_scores <= 1), cluster.number
    )
