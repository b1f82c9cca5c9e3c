"""Writes the cohorts and the memberships in which two snapshots of a run differ."""

from uuid import UUID

import numpy as np
from django.db import connection

from clustering.engine.statements.log import NO_CLUSTER
from clustering.models import Cohort, Membership, Run, RunCluster
from clustering.services.snapshots import Snapshot
from clustering.storage.bulk_rows import (
    analyse,
    array_literal,
    binary_rows,
    copy_columns,
    copy_rows,
    in_parts,
    update_rows,
)
from clustering.tracks.arrays import Array
from clustering.tracks.spans import distinct, groups_of

# Fewer tracks join a cohort that is there, or each move and its undoing would leave more cohorts behind.
FEWEST_MOVED_WHOLE = 10
_UPDATE = f"""
UPDATE {Membership._meta.db_table}
SET cohort_id = new.cohort, outlier = new.outlier, reviewed = new.reviewed, revision = %s
FROM unnest(%s::int8[], %s::int8[], %s::bool[], %s::bool[]) AS new(track, cohort, outlier, reviewed)
WHERE run_id = %s AND track_id = new.track
"""


def write_memberships(run: Run, before: Snapshot, after: Snapshot) -> list[int]:
    """Both have the same tracks. Gives the numbers of the clusters that gained or lost one."""
    is_moved = (after.clusters != before.clusters) | (after.machine != before.machine)
    is_judged = (after.outliers != before.outliers) | (after.reviewed != before.reviewed)
    changed, is_new = np.flatnonzero(is_moved | is_judged), before.clusters == NO_CLUSTER
    numbers = distinct(np.r_[before.clusters[changed], after.clusters[changed]])
    touched: list[int] = numbers[numbers != NO_CLUSTER].tolist()
    cohorts = _Cohorts(run, {*touched, *distinct(after.machine[changed]).tolist()})
    is_moved[cohorts.move_whole(before, after, is_moved & ~is_new)] = False
    _update(run, cohorts, after.take(np.flatnonzero((is_moved | is_judged) & ~is_new)))
    _add(run, cohorts, after.without(~is_new))
    if 2 * np.count_nonzero(is_new) > after.size:
        analyse(Membership, after.size)
        analyse(Cohort, len(touched))
    # A cluster that someone made has no label to have brought it into the run.
    wanted = {cohorts.cluster_keys[number] for number in touched}
    lacking = wanted - set(run.found.filter(cluster__in=wanted).values_list("cluster", flat=True))
    RunCluster.objects.bulk_create(RunCluster(run=run, cluster_id=key) for key in lacking)
    return touched


class _Cohorts:
    """A run's cohorts of some clusters, each known by its `_pairs`."""

    def __init__(self, run: Run, numbers: set[int]) -> None:
        self.run, named = run, run.series.clusters.filter(number__in=numbers)
        self.cluster_keys = dict(binary_rows(named.values_list("number", "pk")))
        self.stored = run.cohorts.filter(cluster__in=named).order_by("pk")

    def move_whole(self, before: Snapshot, after: Snapshot, is_moved: Array) -> Array:
        """Rewrites each cohort whose tracks all go the same way, and gives the rows of those tracks."""
        if not len(rows := np.flatnonzero(is_moved)):
            return rows
        old, new = _pairs(before, rows), _pairs(after, rows)
        is_staying = np.isin(before.clusters, distinct(before.clusters[rows])) & ~is_moved
        staying = np.sort(_pairs(before, is_staying))
        is_left = staying.searchsorted(old, "right") == staying.searchsorted(old)
        large = (own for own in groups_of(old) if len(own) >= FEWEST_MOVED_WHOLE)
        whole = [own for own in large if is_left[own[0]] and np.ptp(new[own]) == 0]
        ways = {int(old[own[0]]): int(new[own[0]]) for own in whole}
        if not ways:
            return rows[:0]
        moved = [
            Cohort(pk=key, revision=self.run.series.revision, **self._columns(ways[pair]))
            for key, pair in self._stored_pairs().items()
            if pair in ways
        ]
        update_rows(moved, ["machine_cluster", "cluster", "revision"])
        gone: Array = rows[np.concatenate(whole)]
        return gone

    def keys_for(self, members: Snapshot) -> Array:
        """Each track's cohort, which is made if there is none yet."""
        pairs, which = np.unique(_pairs(members, slice(None)), return_inverse=True)
        if lacking := {*pairs.tolist()} - {*(stored := self._stored_pairs()).values()}:
            columns = dict.fromkeys(["run_id", "machine_cluster_id", "cluster_id"], "uuid")
            copy_rows(
                Cohort, columns, ((self.run.pk, *self._columns(pair).values()) for pair in sorted(lacking))
            )
            stored = self._stored_pairs()
        keys = {pair: key for key, pair in stored.items()}
        return np.array([keys[pair] for pair in pairs.tolist()], int)[which]

    def _stored_pairs(self) -> dict[int, int]:
        rows = binary_rows(self.stored.values_list("pk", "machine_cluster__number", "cluster__number"))
        return {key: machine << 32 | number for key, machine, number in rows}

    def _columns(self, pair: int) -> dict[str, UUID]:
        machine, number = divmod(pair, 2**32)
        return {"machine_cluster_id": self.cluster_keys[machine], "cluster_id": self.cluster_keys[number]}


def _pairs(members: Snapshot, rows: Array | slice) -> Array:
    """The numbers of the machine's cluster and the current one, as one number."""
    pairs: Array = members.machine[rows].astype(np.int64) << 32 | members.clusters[rows]
    return pairs


def _update(run: Run, cohorts: _Cohorts, changed: Snapshot) -> None:
    if not changed.size:
        return
    order = np.argsort(changed.track_ids)
    columns = changed.track_ids, cohorts.keys_for(changed), changed.outliers, changed.reviewed
    for part in in_parts(changed.size):
        with connection.cursor() as cursor:
            values = [array_literal(each[order[part]]) for each in columns]
            cursor.execute(_UPDATE, [run.series.revision, *values, run.pk])


def _add(run: Run, cohorts: _Cohorts, added: Snapshot) -> None:
    if not added.size:
        return
    # In this order the index on tracks fills fastest.
    order = np.argsort(added.track_ids)
    columns = {
        "run_id": ("uuid", np.void(run.pk.bytes)),
        "track_id": ("int8", added.track_ids[order]),
        "cohort_id": ("int8", cohorts.keys_for(added)[order]),
        "outlier": ("bool", added.outliers[order]),
        "reviewed": ("bool", added.reviewed[order]),
        "firmness": ("float8", added.firmness[order]),
        "outlier_score": ("float8", added.outlier_scores[order]),
        "placed": ("bool", added.placed[order]),
        "revision": ("int4", run.series.revision * added.placed[order]),
    }
    copy_columns(Membership, added.size, columns)
