"""Applies a run's corrections to newly placed tracks, recording them in each correction so that undo covers them."""

import numpy as np
from django.db.models import QuerySet

from clustering.engine.archive import Arrays
from clustering.engine.cluster.landmarks import nearest
from clustering.models import CorrectedTrack, Correction, Membership, Run, Track
from clustering.tracks.arrays import rows_of

Members = QuerySet[Membership]
Kind = Correction.Kind


def follow_corrections(run: Run, revision: int, stored: Arrays) -> None:
    """`revision` identifies the new memberships. A track that was joined or cleaned again replaces its predecessor."""
    fresh = run.memberships.filter(revision=revision)
    replaced = Track.objects.filter(memberships__run=run, successors__in=fresh.values("track"))
    changes = CorrectedTrack.objects.filter(correction__run=run, track__in=replaced)
    inherited = set(changes.values_list("correction", flat=True))
    for correction in run.corrections.filter(undone_at=None).order_by("revision"):
        if correction.kind == Kind.MERGE:
            emptied = fresh.filter(cluster__in=correction.others.all())
            correction.change(emptied, revision, cluster=correction.cluster_id)
        elif correction.kind == Kind.SPLIT:
            _split(run, correction, fresh, revision, stored)
        elif correction.pk in inherited:
            for change in changes.filter(correction=correction):
                _move_or_mark(correction, change, fresh, revision)
    changes.delete()
    run.memberships.filter(track__in=replaced).delete()


def _split(run: Run, split: Correction, fresh: Members, revision: int, stored: Arrays) -> None:
    """Moves each new track of the split cluster to the part that has its nearest neighbour."""
    if not (tracks := list(fresh.filter(cluster=split.cluster).values_list("track", flat=True))):
        return
    stayed = run.memberships.filter(cluster=split.cluster).exclude(revision=revision)
    part_of = dict(stayed.values_list("track", "cluster"))
    part_of |= dict(split.changes.values_list("track", "cluster_after"))
    if not part_of:
        return
    ours, theirs = (stored["features"][rows_of(keys, stored["track_ids"])] for keys in (tracks, [*part_of]))
    parts = np.array([*part_of.values()])[nearest(ours, theirs, 1)[0][:, 0]]
    for part in set(parts) - {split.cluster_id}:
        split.change(fresh.filter(track__in=np.array(tracks)[parts == part].tolist()), revision, cluster=part)


def _move_or_mark(correction: Correction, change: CorrectedTrack, fresh: Members, revision: int) -> None:
    """Applies a move or a mark to the successors of the track that it was made on."""
    successors = fresh.filter(track__predecessors=change.track_id).exclude(
        track__changes__correction=correction
    )
    successors = fresh.filter(pk__in=list(successors.values_list("pk", flat=True)))
    moved = {} if correction.kind == Kind.OUTLIER else {"cluster": change.cluster_after}
    correction.change(successors, revision, outlier=change.outlier_after, reviewed=True, **moved)
