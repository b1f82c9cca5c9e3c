"""Moves a job from queued to finished, safely even if any process dies at any point."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from uuid import UUID

from django.db import Error, connection, transaction
from django.db.models import DateTimeField, Func, Q, QuerySet
from django.utils import timezone

from clustering.errors import InputError
from clustering.jobs.broadcast import announce
from clustering.jobs.context import JobContext, JobStoppedError
from clustering.jobs.failure_causes import DISK_FULL, is_disk_full, is_out_of_memory, is_transient
from clustering.jobs.locks import is_locked_by_worker, job_lock
from clustering.jobs.notices import notify_of_failure
from clustering.jobs.queue import enqueue, enqueue_on_commit
from clustering.models import Job
from clustering.models.job_kinds import TRACK_KINDS
from clustering.models.jobs import RETRYABLE, UNFINISHED, State

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
# Restarts do not count as crashes, but are capped in case the job itself brings the database or machine down.
MAX_ATTEMPTS = 10
GAVE_UP = f"The worker stopped {MAX_CRASHES} times during this job. It may have run out of memory."
KEPT_STOPPING = f"This job was interrupted {MAX_ATTEMPTS} times, by restarts or by losing the database."
NO_MEMORY = "The server ran out of memory during this job."
CRASHED = "Something went wrong on the server. The worker's log has the details."


def execute(job_id: UUID, handlers: Mapping[str, Callable[[JobContext], None]]) -> Job | None:
    """Makes one attempt at a job, and returns it. A stale or doubled message does nothing."""
    with job_lock(job_id) as locked:
        job = _claim(job_id) if locked else None
        if job is None:
            return None
        if job.crashes >= MAX_CRASHES:
            _fail(job, GAVE_UP)
        elif job.attempts > MAX_ATTEMPTS:
            _fail(job, KEPT_STOPPING)
        else:
            _attempt(job, handlers[job.kind])
    enqueue_unclaimed(Job.objects.filter(dataset=job.dataset_id))
    return job


def enqueue_unclaimed(jobs: QuerySet[Job]) -> None:
    """Sends a message for each of these jobs that could start, and that no worker has."""
    for job in jobs.filter(state__in=UNFINISHED).order_by("queued_at"):
        if could_start(job):
            enqueue(job)


def could_start(job: Job) -> bool:
    return not is_locked_by_worker(job.pk) and not _must_wait(job)


@transaction.atomic
def cancel(job: Job) -> None:
    """The worker notices at its next progress report, and keeps nothing but finished stages."""
    if not _cancel(job):
        raise InputError("This job has already finished.")
    transaction.on_commit(lambda: enqueue_unclaimed(Job.objects.filter(dataset=job.dataset_id)))


def cancel_all(jobs: QuerySet[Job]) -> None:
    for job in jobs.filter(state__in=UNFINISHED):
        _cancel(job)


def mark_interrupted(jobs: QuerySet[Job]) -> None:
    """Marks the jobs as interrupted from outside, so that their current attempts do not count as crashes."""
    with suppress(Error):
        jobs.update(interrupted=True)


@transaction.atomic
def retry(job: Job) -> None:
    retryable = Job.objects.filter(pk=job.pk, state__in=RETRYABLE)
    if not retryable.update(
        state=State.QUEUED, message="", attempts=0, crashes=0, queued_at=timezone.now(), finished_at=None
    ):
        raise InputError("Only a failed or cancelled job can be retried.")
    job.stages.exclude(state=State.DONE).update(state=State.QUEUED, progress=0, seconds=0, losses=[])
    enqueue_on_commit(job)


def _must_wait(job: Job) -> bool:
    """Imports go one at a time, and a run sees every file that was uploaded before it was asked for.

    The runs of a series also go one at a time, so that each continues the one before. Nothing starts on tracks being
    removed.
    """
    removals = Job.objects.filter(
        dataset=job.dataset_id, state=State.RUNNING, track_change__removed__isnull=False
    )
    if not job.spec.changes_tracks and removals.exists():
        return True
    blocking = Q(kind__in=TRACK_KINDS) | (Q(run__series__runs=job.run_id) if job.run_id else Q())
    earlier = Job.objects.filter(dataset=job.dataset_id, state__in=UNFINISHED, queued_at__lt=job.queued_at)
    return not job.spec.is_quick and earlier.filter(blocking).exists()


@transaction.atomic
def _claim(job_id: UUID) -> Job | None:
    job = Job.objects.select_for_update().filter(pk=job_id, state__in=UNFINISHED).first()
    if job is None or _must_wait(job):
        return None
    if job.state == State.RUNNING and not (job.interrupted or _database_restarted_during(job)):
        job.crashes += 1
    job.interrupted = False
    job.state, job.attempts, job.started_at = State.RUNNING, job.attempts + 1, timezone.now()
    job.save()
    announce(job)
    return job


def _database_restarted_during(job: Job) -> bool:
    """Whether PostgreSQL started after the attempt did, as when the whole site or its machine was restarted."""
    database_start = Func(function="pg_postmaster_start_time", output_field=DateTimeField())
    return Job.objects.filter(pk=job.pk, started_at__lt=database_start).exists()


def _attempt(job: Job, handler: Callable[[JobContext], None]) -> None:
    try:
        handler(JobContext(job))
    except JobStoppedError:
        pass
    except Exception as error:
        if is_transient(error):
            # Our lock may have gone with the connection. The sweep will start another attempt.
            connection.close_if_unusable_or_obsolete()
            mark_interrupted(job.this_attempt())
            raise
        _fail(job, _reason(job, error))


def _reason(job: Job, error: Exception) -> str:
    # A reader may report a full disk as a damaged file, so check for that first.
    if isinstance(error, InputError) and not is_disk_full(error):
        return str(error)
    logger.error("Job %s crashed.", job.pk, exc_info=error)
    if is_disk_full(error):
        return DISK_FULL
    return NO_MEMORY if is_out_of_memory(error) else CRASHED


@transaction.atomic
def _fail(job: Job, message: str) -> None:
    if _end(job, job.this_attempt(), State.FAILED, message):
        notify_of_failure(job, message)


def _cancel(job: Job) -> bool:
    return _end(job, Job.objects.filter(pk=job.pk, state__in=UNFINISHED), State.CANCELLED, "")


@transaction.atomic
def _end(job: Job, if_still: QuerySet[Job], state: State, message: str) -> bool:
    if not if_still.update(state=state, message=message, finished_at=timezone.now()):
        return False
    job.stages.filter(state=State.RUNNING).update(state=state)
    announce(job)
    return True
