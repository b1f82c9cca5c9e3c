"""Undoing and redoing corrections."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from clustering.actions.revisions import StaleEditError, revising, show_everywhere
from clustering.models import Cluster, Correction, Run, User


def history(run: Run) -> QuerySet[Correction]:
    """The corrections that show in a run, the newest first."""
    return (
        Correction.of(run)
        .filter(Q(revision__lte=run.log_revision) | Q(kind=Correction.Kind.DESCRIBE))
        .reverse()
    )


def next_to_undo(user: User, run: Run) -> Correction | None:
    return history(run).filter(user=user, undone_at=None).first()


def next_to_redo(user: User, run: Run) -> Correction | None:
    """What the user undid last, unless they have made a correction since."""
    undone = history(run).filter(undone_by=user).order_by("undone_at").last()
    if undone and not history(run).filter(user=user, created_at__gt=undone.undone_at).exists():
        return undone
    return None


def set_undone(user: User, correction: Correction, undone: bool, run: Run | None = None) -> None:
    """`run` is the one that the user is looking at."""
    with revising(user, correction.series) as step:
        correction.refresh_from_db()
        if (correction.undone_at is not None) == undone:
            raise StaleEditError(f"This has already been {'undone' if undone else 'redone'}.")
        now, wanted = ("after", "before") if undone else ("before", "after")
        described = Cluster.objects.filter(pk=correction.cluster_id, **getattr(correction, now))  # type: ignore[misc]
        if correction.after and not described.update(revision=step.revision, **getattr(correction, wanted)):
            raise StaleEditError("The cluster has been changed again since. Undo that first, in the history.")
        correction.undone_at, correction.undone_by = (timezone.now(), user) if undone else (None, None)
        correction.save(update_fields=["undone_at", "undone_by"])
        show_everywhere(correction, run, correction.run)
        step.summary = f"{'Undid' if undone else 'Redid'}: {correction}"
