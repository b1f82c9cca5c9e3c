"""Deleting a schedule's old runs, and pinning a run so that it stays."""

from django.db import transaction
from django.db.models import Q, QuerySet

from clustering.actions.base import action
from clustering.jobs.broadcast import announce_change
from clustering.models import Correction, Job, Run, Schedule, Series, User
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import UNFINISHED
from clustering.services.deletion.soft_delete import soft_delete_run


def pin_run(user: User, run: Run, pinned: bool) -> None:
    with action(user, run.series.dataset.project, f"{'Pinned' if pinned else 'Unpinned'} {run}"):
        run.pinned = pinned
        run.save(update_fields=["pinned"])


@transaction.atomic
def prune_runs(schedule: Schedule) -> None:
    """Deletes old runs, except the newest results, the newest failure, and any that is in use or was edited."""
    author = schedule.author
    if author is None or not schedule.dataset.project.is_editable_by(author):
        return
    made = Run.objects.filter(pk__in=schedule.jobs.filter(kind=JobKind.CLUSTER).values("run"))
    # These locks make a concurrent correction, pin or rename either finish first or wait.
    list(Series.objects.filter(pk__in=made.values("series")).select_for_update(no_key=True))
    newest_first = list(made.select_for_update(no_key=True).order_by("-created_at"))
    old = [run for run in newest_first if run.published_at][schedule.config.keep :]
    old += [run for run in newest_first if not run.published_at][1:]
    spared = set(_protected_runs(made))
    for run in old:
        if run not in spared and run.name == Run.plain_name(run.number):
            soft_delete_run(run)
            announce_change(schedule.dataset_id)


def _protected_runs(runs: QuerySet[Run]) -> QuerySet[Run]:
    busy = Job.objects.filter(state__in=UNFINISHED)
    edits = Correction.objects.filter(run__in=runs).exclude(kind=Correction.Kind.DESCRIBE)
    return runs.filter(
        Q(pinned=True)
        | Q(pk__in=runs.values("series__current_run"))
        | Q(pk__in=edits.values("run"))
        | Q(pk__in=busy.values("run"))
        | Q(pk__in=busy.values("run__source"))
    )
