"""Undoing and redoing corrections. Neither may overwrite a later edit."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from clustering.actions.revisions import StaleEditError, refresh_derived, revising
from clustering.models import Cluster, CorrectedTrack, Correction, Run, User


def history(run: Run) -> QuerySet[Correction]:
    """The corrections that show in a run, the newest first."""
    return run.series.corrections.filter(Q(run=run) | Q(run=None)).order_by("-revision")


def next_to_undo(user: User, run: Run) -> Correction | None:
    return history(run).filter(user=user, undone_at=None).first()


def next_to_redo(user: User, run: Run) -> Correction | None:
    """What the user undid last, unless they have made a correction since."""
    undone = history(run).filter(undone_by=user).order_by("undone_at").last()
    if undone and not history(run).filter(user=user, created_at__gt=undone.undone_at).exists():
        return undone
    return None


def set_undone(user: User, correction: Correction, undone: bool) -> None:
    with revising(user, correction.series) as step:
        correction.refresh_from_db()
        if (correction.undone_at is not None) == undone:
            raise StaleEditError(f"This has already been {'undone' if undone else 'redone'}.")
        now, wanted = ("after", "before") if undone else ("before", "after")
        if correction.run_id:
            _restore_tracks(correction, now, wanted, step.revision)
        elif not Cluster.objects.filter(pk=str(correction.cluster_id), **getattr(correction, now)).update(
            revision=step.revision, **getattr(correction, wanted)
        ):
            raise StaleEditError("The cluster has been changed again since. Undo that first, in the history.")
        correction.undone_at, correction.undone_by = (timezone.now(), user) if undone else (None, None)
        correction.save()
        step.summary = f"{'Undid' if undone else 'Redid'}: {correction}"


def _restore_tracks(correction: Correction, now: str, wanted: str, revision: int) -> None:
    later = CorrectedTrack.objects.filter(
        correction__run=correction.run_id,
        correction__revision__gt=correction.revision,
        correction__undone_at=None,
        track__in=correction.changes.values("track"),
    )
    if change := later.order_by("correction__revision").last():
        raise StaleEditError(f"A later correction has the same tracks. Undo it first: {change.correction}.")
    merges = Correction.objects.filter(
        run=correction.run_id, kind=Correction.Kind.MERGE, revision__gt=correction.revision, undone_at=None
    )
    if merge := merges.filter(others__in=correction.changes.values(f"cluster_{wanted}")).first():
        raise StaleEditError(f"The tracks' cluster has been merged away since. Undo that first: {merge}.")
    if correction.restore(now, wanted, revision) != correction.changes.count():
        raise StaleEditError("These tracks have been changed since, so this no longer applies.")
    refresh_derived(correction)
