"""Undoing and redoing corrections."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from clustering.actions.revisions import StaleEditError, revising, runs_to_update
from clustering.models import Cluster, Correction, Run, User
from clustering.services.corrections.applying import bring_up_to_date


def history(run: Run) -> QuerySet[Correction]:
    """The corrections that show in a run, the newest first."""
    return (
        Correction.of(run)
        .filter(Q(revision__lte=run.log_revision) | Q(kind=Correction.Kind.DESCRIBE))
        .order_by("-revision")
    )


def next_to_undo(user: User, run: Run) -> Correction | None:
    return history(run).filter(user=user, undone_at=None).first()


def next_to_redo(user: User, run: Run) -> Correction | None:
    """What the user undid last, unless they have made a correction since."""
    undone = history(run).filter(undone_by=user).order_by("undone_at").last()
    if undone and not history(run).filter(user=user, created_at__gt=undone.undone_at).exists():
        return undone
    return None


def set_undone(user: User, correction: Correction, undone: bool, shown: UUID | None = None) -> None:
    """`shown` is the run that the user is looking at."""
    with revising(user, correction.series) as step:
        correction.refresh_from_db(fields=["undone_at", "cluster", "run"])
        if (correction.undone_at is not None) == undone:
            raise StaleEditError(f"This has already been {'undone' if undone else 'redone'}.")
        if correction.after and (cluster := correction.cluster):
            before, after = (_described(cluster, each) for each in (correction.before, correction.after))
            now, wanted = (after, before) if undone else (before, after)
            if not Cluster.objects.filter(pk=cluster.pk, **now).update(
                **cluster.revised(wanted, step.revision)
            ):
                raise StaleEditError(
                    "The cluster has been changed again since. Undo that first, in the history."
                )
        correction.undone_at, correction.undone_by = (timezone.now(), user) if undone else (None, None)
        correction.save(update_fields=["undone_at", "undone_by"])
        # A description is of the cluster, so the run that it was given in is not being edited.
        own = None if correction.kind == Correction.Kind.DESCRIBE else correction.run_id
        for key in runs_to_update(correction, own, shown):
            bring_up_to_date(key)
        step.summary = f"{'Undid' if undone else 'Redid'}: {correction}"


def _described(cluster: Cluster, logged: dict[str, Any]) -> dict[str, Any]:
    """A name that no person gave stands for whatever Trajsite calls the cluster now."""
    return logged | {"name": cluster.default_name} if logged.get("name", "") is None else logged
