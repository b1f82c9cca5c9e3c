"""Takes tracks that were just placed through their run's corrections, as part of each, so that undo has them."""

import numpy as np
from django.db.models import QuerySet

from clustering.engine.archive import Arrays
from clustering.engine.cluster.landmarks import nearest
from clustering.models import CorrectedTrack, Correction, Membership, Run, Track
from clustering.tracks.arrays import rows_of

Members = QuerySet[Membership]
Kind = Correction.Kind


def follow_corrections(run: Run, revision: int, stored: Arrays) -> None:
    """The new memberships have this revision. A trip that was joined or cleaned anew replaces its old self."""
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
                _decide(correction, change, fresh, revision)
    changes.delete()
    run.memberships.filter(track__in=replaced).delete()


def _split(run: Run, split: Correction, fresh: Members, revision: int, stored: Arrays) -> None:
    """Each goes to the part that has the track most like it."""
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


def _decide(correction: Correction, change: CorrectedTrack, fresh: Members, revision: int) -> None:
    """A move or a mark holds for the tracks that its own has become."""
    successors = fresh.filter(track__predecessors=change.track_id).exclude(
        track__changes__correction=correction
    )
    successors = fresh.filter(pk__in=list(successors.values_list("pk", flat=True)))
    moved = {} if correction.kind == Kind.OUTLIER else {"cluster": change.cluster_after}
    correction.change(successors, revision, outlier=change.outlier_after, reviewed=True, **moved)
