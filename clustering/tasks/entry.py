"""The tasks that Celery runs. Importing them computes nothing, because the worker forks afterwards."""

from typing import Any
from uuid import UUID

from celery.signals import worker_shutting_down
from celery.worker.state import active_requests
from django.db import connection

from clustering.actions.pruning import prune_runs
from clustering.jobs import lifecycle, purging
from clustering.jobs.queue import is_small
from clustering.models import Job, Membership, Schedule, Track
from clustering.models.bulk import analyse
from clustering.models.files import remove_leftovers
from clustering.models.jobs import UNFINISHED
from clustering.models.schedules import FIRE_TASK
from clustering.tasks import fan_out, scheduling
from clustering.tasks.importing import IMPORT_HANDLERS
from clustering.tasks.reviewing import answer_insight, split_in_parts
from clustering.tasks.runs import cluster_dataset, place_tracks, regroup_run
from clustering.tasks.track_store import prune_retired
from trajsite.celery import app

HANDLERS = {
    **IMPORT_HANDLERS,
    Job.Kind.CLUSTER.value: cluster_dataset,
    Job.Kind.REGROUP.value: regroup_run,
    Job.Kind.PLACE.value: place_tracks,
    Job.Kind.SPLIT.value: split_in_parts,
}


def run_job(job_id: str) -> None:
    if job := lifecycle.execute(UUID(job_id), HANDLERS):
        if schedule := Schedule.objects.filter(jobs=job.pk).first():
            prune_runs(schedule)
        prune_retired(job.dataset_id)


def run_if_small(job_id: str) -> None:
    if (job := Job.objects.filter(pk=job_id, state__in=UNFINISHED).first()) and is_small(job):
        run_job(job_id)


def sweep() -> None:
    """Recovers the work whose message or worker was lost, and attends to schedules and notices."""
    lifecycle.enqueue_unheld(Job.objects.all())
    purging.resume_purges()
    scheduling.catch_up()
    scheduling.mail_notices()
    scheduling.expire_notices()
    remove_leftovers()
    analyse(Track)
    analyse(Membership)


def excuse_own_jobs(**_: Any) -> None:
    """A worker that is told to stop is soon killed if it is busy, through no fault of its jobs."""
    keys = [request.args[0] for request in tuple(active_requests) if request.name in JOB_TASKS]
    lifecycle.excuse(Job.objects.filter(pk__in=keys))
    connection.close()


JOB_TASKS = {"clustering.run_job": run_job, "clustering.run_if_small": run_if_small}

worker_shutting_down.connect(excuse_own_jobs)
for name, task in JOB_TASKS.items():
    app.task(name=name)(task)
app.task(name=purging.PURGE_TASK)(purging.purge)
app.task(name="clustering.answer_insight")(answer_insight)
app.task(name=fan_out.HELP_TASK)(fan_out.help_encode)
app.task(name=FIRE_TASK)(scheduling.fire_schedule)
app.task(name="clustering.sweep")(sweep)
