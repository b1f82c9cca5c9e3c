"""Deleting a schedule's old runs, and pinning a run so that it stays."""

from django.db import transaction
from django.db.models import Q, QuerySet

from clustering.actions.base import action
from clustering.actions.rename_delete import delete
from clustering.models import Correction, Job, Run, Schedule, Series, User
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import UNFINISHED


def pin_run(user: User, run: Run, pinned: bool) -> None:
    with action(user, run.series.dataset.project, f"{'Pinned' if pinned else 'Unpinned'} {run}"):
        run.pinned = pinned
        run.save(update_fields=["pinned"])


@transaction.atomic
def prune_runs(schedule: Schedule) -> None:
    """Keeps its newest results and its newest failure, and every run that is in use or that someone touched."""
    author = schedule.author
    if author is None or not schedule.dataset.project.is_editable_by(author):
        return
    made = Run.objects.filter(pk__in=schedule.jobs.filter(kind=JobKind.CLUSTER).values("run"))
    # With these locks, a correction, pin or new name has either been made or waits.
    list(Series.objects.filter(pk__in=made.values("series")).select_for_update(no_key=True))
    newest_first = list(made.select_for_update(no_key=True).order_by("-created_at"))
    old = [run for run in newest_first if run.published_at][schedule.config.keep :]
    old += [run for run in newest_first if not run.published_at][1:]
    spared = set(_spared(made))
    for run in old:
        if run not in spared and run.name == Run.plain_name(run.number):
            delete(author, run)


def _spared(runs: QuerySet[Run]) -> QuerySet[Run]:
    # A correction that was only carried into a run is no edit of that run, until someone undoes it there.
    edits = Correction.objects.filter(Q(carried=False) | Q(undone_at__isnull=False), run__in=runs)
    busy = Job.objects.filter(state__in=UNFINISHED)
    return runs.filter(
        Q(pinned=True)
        | Q(pk__in=runs.values("series__current_run"))
        | Q(pk__in=edits.values("run"))
        | Q(pk__in=busy.values("run"))
        | Q(pk__in=busy.values("run__source"))
    )
