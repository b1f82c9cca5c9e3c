"""Corrections to which tracks a cluster has. `seen` is the series' revision that the user was looking at."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from clustering.actions.base import action
from clustering.actions.revisions import StaleEditError, revising, runs_to_update
from clustering.engine.statements.extents import encode_entries
from clustering.engine.statements.log import NO_CLUSTER
from clustering.errors import InputError
from clustering.jobs.queue import create_job
from clustering.models import Cluster, Correction, Job, Run, RunCluster, User
from clustering.models.job_kinds import JobKind
from clustering.services.corrections.applying import bring_up_to_date, horizon_of
from clustering.services.corrections.stating import Members, group_entries, move_entries, track_entries
from clustering.services.quotas import charge_job, check_quota
from clustering.storage.bulk_rows import is_any_of
from clustering.units import counted

Kind = Correction.Kind
MOST_PARTS = 10


def move_tracks(user: User, run: Run, members: Members, into: UUID | None, seen: int | None) -> Correction:
    """Moves tracks into one of the run's clusters, or with None into a new one. They stop being outliers."""
    with _correcting(user, run, Kind.MOVE) as correction:
        which = _describe_tracks(members, seen)
        correction.cluster = cluster = (
            _nonempty_clusters(run, [into])[0] if into else _new_clusters(run, 1)[0]
        )
        correction.entries = encode_entries(move_entries(run, members, cluster))
        correction.summary = f"Moved {which} to {'' if into else 'the new '}{cluster}"
    return correction


def judge_tracks(user: User, run: Run, members: Members, outlier: bool, seen: int | None) -> Correction:
    """Marks tracks as outliers, or confirms that they belong where they are."""
    with _correcting(user, run, Kind.OUTLIER if outlier else Kind.CONFIRM) as correction:
        which = _describe_tracks(members, seen)
        entries = (
            track_entries(run, members, NO_CLUSTER, is_subject=True)
            if outlier
            else move_entries(run, members, None)
        )
        correction.entries = encode_entries(entries)
        correction.summary = f"Marked {which} as {'outlying' if outlier else 'belonging'}"
    return correction


def merge_clusters(
    user: User, run: Run, sources: Collection[UUID], into: UUID, seen: int | None
) -> Correction:
    with _correcting(user, run, Kind.MERGE) as correction:
        target, *emptied = _nonempty_clusters(run, [into, *sources])
        if not emptied:
            raise InputError("Choose two different clusters to merge.")
        _require_same_members(run, [target, *emptied], seen)
        correction.cluster = target
        correction.entries = encode_entries(group_entries(run, [target, *emptied]))
        correction.summary = f"Merged {', '.join(map(str, emptied))} into {target}"
    return correction


def start_split(user: User, run: Run, cluster_id: UUID, parts: int, seen: int | None) -> Job:
    """Queues a job that finds the parts and then calls `split_cluster`."""
    dataset = run.series.dataset
    with action(user, dataset.project, ""):
        [cluster] = _nonempty_clusters(run, [cluster_id])
        _require_same_members(run, [cluster], seen)
        if not 2 <= parts <= MOST_PARTS:
            raise InputError(f"A cluster can be split into 2 to {MOST_PARTS} parts.")
        if parts > (size := run.found.get(cluster=cluster).members):
            raise InputError(f"{cluster} has only {counted(size, 'track')}.")
        details = {"user": user.pk, "cluster": str(cluster.pk), "parts": parts, "seen": run.series.revision}
        check_quota(user, needs_room=JobKind.SPLIT.spec.needs_room)
        job = create_job(dataset, JobKind.SPLIT, run=run, details=details)
        return charge_job(user, job)


def split_cluster(
    user: User, run: Run, cluster_id: UUID, parts: Sequence[list[int]], seen: int
) -> Correction:
    """`parts` are lists of tracks. The first stays in the cluster, and each other one becomes a new cluster."""
    with _correcting(user, run, Kind.SPLIT) as correction:
        [cluster] = _nonempty_clusters(run, [cluster_id])
        members = run.memberships.filter(cohort__cluster=cluster, outlier=False)
        _require_same_members(run, [cluster], seen)
        made = _new_clusters(run, len(parts) - 1)
        correction.cluster = cluster
        entries = [
            track_entries(run, members.filter(is_any_of("track_id", np.array(tracks))), part.number)
            for part, tracks in zip([cluster, *made], parts, strict=True)
        ]
        correction.entries = encode_entries(np.concatenate(entries))
        correction.summary = f"Split {', '.join(map(str, made))} from {cluster}"
    return correction


@contextmanager
def _correcting(user: User, run: Run, kind: Correction.Kind) -> Iterator[Correction]:
    with revising(user, run.series) as correction:
        run.require_result()
        correction.run, correction.kind, correction.first_number = run, kind, run.first_number
        yield correction
        correction.horizon = horizon_of(run.pk)
        correction.append()
        for key in runs_to_update(correction, run.pk):
            bring_up_to_date(key)


def _require_unchanged(rows: Members | QuerySet[RunCluster], seen: int | None, *revisions: str) -> None:
    if (
        seen is not None
        and rows.filter(Q(*((f"{each}__gt", seen) for each in revisions), _connector=Q.OR)).exists()
    ):
        raise StaleEditError(
            "Someone has just changed these tracks, so your edit was not made. Look again first."
        )


def _require_same_members(run: Run, clusters: Sequence[Cluster], seen: int | None) -> None:
    """Refuses the edit if any of the clusters has gained or lost a track since revision `seen`."""
    _require_unchanged(run.found.filter(cluster__in=clusters), seen, "revision")


def _describe_tracks(members: Members, seen: int | None) -> str:
    """Describes the tracks for a summary. Refuses if there are none, or if they have changed since `seen`."""
    _require_unchanged(members, seen, "revision", "cohort__revision")
    if not (count := members.count()):
        raise InputError("Choose some of this run's tracks first.")
    return counted(count, "track") if count > 1 else f"a track of {members.get().track.object_id}"


def _nonempty_clusters(run: Run, keys: Sequence[UUID]) -> list[Cluster]:
    with_tracks = Exists(run.found.filter(cluster=OuterRef("pk"), size__gt=0))
    clusters = run.series.clusters.filter(with_tracks).in_bulk(keys)
    if clusters.keys() != set(keys):
        raise StaleEditError("That cluster has no tracks in this run. Someone may have just merged it away.")
    return [clusters[key] for key in dict.fromkeys(keys)]


def _new_clusters(run: Run, count: int) -> list[Cluster]:
    taken = list(run.found.values_list("cluster__colour", flat=True))
    return run.series.new_clusters(count, taken, by_hand=True)
