"""Writes the membership rows in which two snapshots of a run differ."""

from collections.abc import Mapping
from uuid import UUID

import numpy as np

from clustering.engine.statements.log import NO_CLUSTER
from clustering.models import Membership, Run, RunCluster
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import analyse, binary_rows, copy_columns, is_any_of
from clustering.tracks.spans import groups_of


def write_memberships(run: Run, before: Snapshot, after: Snapshot) -> list[int]:
    """Both have the same tracks. Gives the numbers of the clusters that gained or lost one."""
    rows = np.union1d(
        after.standing.differences(before.standing), np.flatnonzero(after.machine != before.machine)
    )
    was, now = before.clusters[rows], after.take(rows)
    touched = [each for each in np.unique(np.r_[was, now.clusters]).tolist() if each != NO_CLUSTER]
    named = run.series.clusters.filter(number__in={*touched, *np.unique(now.machine).tolist()})
    keys = dict(binary_rows(named.values_list("number", "pk")))
    _update(run, keys, now.take(was != NO_CLUSTER))
    _add(run, keys, now.take(was == NO_CLUSTER))
    # A cluster that someone made has no label to have brought it into the run.
    wanted = {keys[number] for number in touched}
    lacking = wanted - set(run.found.filter(cluster__in=wanted).values_list("cluster", flat=True))
    RunCluster.objects.bulk_create(RunCluster(run=run, cluster_id=key) for key in lacking)
    return touched


def _update(run: Run, keys: Mapping[int, UUID], changed: Snapshot) -> None:
    states = np.array([changed.machine, *changed.standing])
    for group in groups_of(np.ravel_multi_index(tuple(states), states.max(axis=1, initial=0) + 1)):
        machine, number, outlier, reviewed = states[:, group[0]].tolist()
        run.memberships.filter(is_any_of("track_id", np.sort(changed.track_ids[group]))).update(
            machine_cluster=keys[machine],
            cluster=keys[number],
            outlier=bool(outlier),
            reviewed=bool(reviewed),
            revision=run.series.revision,
        )


def _add(run: Run, keys: Mapping[int, UUID], added: Snapshot) -> None:
    if not added.size:
        return
    by_number = np.zeros(max(keys) + 1, "V16")
    by_number[[*keys]] = [key.bytes for key in keys.values()]
    columns = {
        "run_id": ("uuid", np.void(run.pk.bytes)),
        "track_id": ("int8", added.track_ids),
        "machine_cluster_id": ("uuid", by_number[added.machine]),
        "cluster_id": ("uuid", by_number[added.clusters]),
        "outlier": ("bool", added.outliers),
        "reviewed": ("bool", added.reviewed),
        "firmness": ("float8", added.firmness),
        "outlier_score": ("float8", added.outlier_scores),
        "placed": ("bool", added.placed),
        "revision": ("int4", run.series.revision * added.placed),
        # A hash of the track is as good as a random number, and keeps a sample the same from run to run.
        "sample_key": ("float8", added.extents["key"] / 2**64),
    }
    copy_columns(Membership, added.size, columns)
    analyse(Membership, added.size)
