"""Writes the membership rows in which two snapshots of a run differ."""

from collections.abc import Mapping
from uuid import UUID

import numpy as np
from django.db import connection

from clustering.engine.statements.log import NO_CLUSTER
from clustering.models import Cluster, Membership, Run, RunCluster
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import analyse, array_literal, binary_rows, copy_columns, in_parts

_UPDATE = f"""
UPDATE {Membership._meta.db_table}
SET machine_cluster_id = found.id, cluster_id = given.id, outlier = new.outlier, reviewed = new.reviewed, revision = %s
FROM unnest(%s::int8[], %s::int4[], %s::int4[], %s::bool[], %s::bool[])
    AS new(track, machine, number, outlier, reviewed)
JOIN {Cluster._meta.db_table} found ON found.series_id = %s AND found.number = new.machine
JOIN {Cluster._meta.db_table} given ON given.series_id = %s AND given.number = new.number
WHERE run_id = %s AND track_id = new.track
"""


def write_memberships(run: Run, before: Snapshot, after: Snapshot) -> list[int]:
    """Both have the same tracks. Gives the numbers of the clusters that gained or lost one."""
    rows = np.flatnonzero(after.standing.differs(before.standing) | (after.machine != before.machine))
    was, now = before.clusters[rows], after if len(rows) == after.size else after.take(rows)
    touched = [each for each in np.unique(np.r_[was, now.clusters]).tolist() if each != NO_CLUSTER]
    named = run.series.clusters.filter(number__in={*touched, *np.unique(now.machine).tolist()})
    keys = dict(binary_rows(named.values_list("number", "pk")))
    _update(run, now.take(was != NO_CLUSTER))
    _add(run, keys, now.without(was != NO_CLUSTER))
    if 2 * np.count_nonzero(was == NO_CLUSTER) > after.size:
        analyse(Membership, after.size)
    # A cluster that someone made has no label to have brought it into the run.
    wanted = {keys[number] for number in touched}
    lacking = wanted - set(run.found.filter(cluster__in=wanted).values_list("cluster", flat=True))
    RunCluster.objects.bulk_create(RunCluster(run=run, cluster_id=key) for key in lacking)
    return touched


def _update(run: Run, changed: Snapshot) -> None:
    order = np.argsort(changed.track_ids)
    for some in (changed.take(order[part]) for part in in_parts(changed.size)):
        columns = [array_literal(each) for each in (some.track_ids, some.machine, *some.standing)]
        with connection.cursor() as cursor:
            cursor.execute(_UPDATE, [run.series.revision, *columns, run.series_id, run.series_id, run.pk])


def _add(run: Run, keys: Mapping[int, UUID], added: Snapshot) -> None:
    if not added.size:
        return
    by_number = np.zeros(max(keys) + 1, "V16")
    by_number[[*keys]] = [key.bytes for key in keys.values()]
    # With each cluster's rows together, a merge rewrites few pages.
    order = np.lexsort([added.track_ids, added.clusters])
    columns = {
        "run_id": ("uuid", np.void(run.pk.bytes)),
        "track_id": ("int8", added.track_ids[order]),
        "machine_cluster_id": ("uuid", by_number[added.machine[order]]),
        "cluster_id": ("uuid", by_number[added.clusters[order]]),
        "outlier": ("bool", added.outliers[order]),
        "reviewed": ("bool", added.reviewed[order]),
        "firmness": ("float8", added.firmness[order]),
        "outlier_score": ("float8", added.outlier_scores[order]),
        "placed": ("bool", added.placed[order]),
        "revision": ("int4", run.series.revision * added.placed[order]),
    }
    copy_columns(Membership, added.size, columns)
