"""The tasks that Celery runs. Importing them computes nothing, because the worker forks afterwards."""

import gc
from typing import Any
from uuid import UUID

from celery.signals import worker_init, worker_shutting_down
from celery.worker.state import active_requests
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.utils.module_loading import import_string

from clustering.actions.corrections import split_cluster
from clustering.actions.mailing import RESET_TASK, mail_reset_links
from clustering.actions.pruning import prune_runs
from clustering.actions.scheduled_runs import run_due_schedules
from clustering.errors import InputError
from clustering.jobs import fan_out, lifecycle
from clustering.jobs.context import JobContext
from clustering.jobs.overtaking import overtaking
from clustering.models import Job, Membership, Run, Schedule, Track, User
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import UNFINISHED
from clustering.services import notifications
from clustering.services.corrections.splitting import find_parts
from clustering.services.deletion import purge
from clustering.services.imports.previews import expire_previews
from clustering.services.imports.track_store import prune_retired
from clustering.services.insights.answering import answer_insight
from clustering.storage.bulk_rows import analyse
from clustering.storage.files import remove_leftovers
from trajsite.celery import app


def run_job(job_id: str) -> None:
    if job := lifecycle.execute(UUID(job_id), HANDLERS):
        if schedule := Schedule.objects.filter(jobs=job.pk).first():
            prune_runs(schedule)
        prune_retired(job.dataset_id)


def run_if_small(job_id: str) -> None:
    if job := Job.objects.filter(pk=job_id, state__in=UNFINISHED).first():
        with overtaking(job) as allowed:
            if not allowed:
                return
            run_job(job_id)
        # Other small jobs may have been turned away meanwhile.
        lifecycle.enqueue_unclaimed(Job.objects.all())


def split_in_parts(context: JobContext) -> None:
    """This job ends in an action, made with the rights that whoever asked for it has by then."""
    run, asked = Run.objects.get(jobs=context.job), context.job.details
    cluster = UUID(asked["cluster"])
    with context.stage("split") as progress:
        parts = find_parts(run, cluster, asked["parts"], progress)

    def store() -> str:
        try:
            return f"{split_cluster(User.objects.get(pk=asked['user']), run, cluster, parts, asked['seen'])}."
        except (PermissionDenied, User.DoesNotExist):
            raise InputError("Whoever asked for this split may no longer change the project.") from None

    context.finish("store", store)


def sweep() -> None:
    """All that goes by the clock: recovering lost work, running schedules, mailing notices and tidying up."""
    lifecycle.enqueue_unclaimed(Job.objects.all())
    purge.resume_purges()
    run_due_schedules()
    notifications.mail_notices()
    notifications.expire_notices()
    expire_previews()
    remove_leftovers()
    analyse(Track)
    analyse(Membership)


def interrupt_own_jobs(**_: Any) -> None:
    """A busy worker that is told to stop is soon killed, which must not count as its jobs' crash."""
    keys = [request.args[0] for request in tuple(active_requests) if request.name in JOB_TASKS]
    lifecycle.mark_interrupted(Job.objects.filter(pk__in=keys))
    connection.close()


HANDLERS = {kind.value: import_string(kind.spec.handler) for kind in JobKind}
JOB_TASKS = {"clustering.run_job": run_job, "clustering.run_if_small": run_if_small}

# A collection would write to every imported object, and so copy its page into each of the worker's processes.
worker_init.connect(lambda **_: gc.freeze(), weak=False)
worker_shutting_down.connect(interrupt_own_jobs)
for name, task in JOB_TASKS.items():
    app.task(name=name)(task)
app.task(name=purge.PURGE_TASK)(purge.purge)
app.task(name="clustering.answer_insight")(answer_insight)
app.task(name=fan_out.HELP_TASK)(fan_out.help_with)
app.task(name=RESET_TASK)(mail_reset_links)
app.task(name="clustering.sweep")(sweep)
