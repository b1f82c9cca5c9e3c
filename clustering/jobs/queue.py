"""Creating jobs, and telling workers about them."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from django.db import transaction

from clustering.jobs.broadcast import announce
from clustering.models import Dataset, Job, Stage
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import UNFINISHED
from trajsite.celery import app

logger = logging.getLogger(__name__)

# The periodic sweep task resends the message for as long as a job waits, so old messages can expire.
MESSAGE_LIFE_S = 60
# If every long-queue worker is busy, a quick-queue worker takes a small job that has waited this long.
OVERTAKE_AFTER_S = 2


def create_job(
    dataset: Dataset, kind: JobKind, stage_titles: Mapping[str, str] | None = None, **subject: Any
) -> Job:
    """`stage_titles` overrides the job kind's default titles, by stage name."""
    if "run" in subject:
        # Reuse an identical unfinished job, so that a double click does not queue two.
        latest = dataset.jobs.order_by("-queued_at").values("pk")[:1]
        if same := Job.objects.filter(pk__in=latest, state__in=UNFINISHED, kind=kind, **subject).first():
            return same
    job = Job.objects.create(dataset=dataset, kind=kind, **subject)
    Stage.objects.bulk_create(
        Stage(job=job, position=position, name=name, title=(stage_titles or {}).get(name, title))
        for position, (name, title) in enumerate(kind.spec.stages.items())
    )
    enqueue_on_commit(job)
    return job


def enqueue_on_commit(job: Job) -> None:
    announce(job)
    transaction.on_commit(partial(enqueue, job))


def enqueue(job: Job) -> None:
    if job.spec.is_quick:
        send("clustering.run_job", str(job.pk), "quick")
    else:
        send("clustering.run_job", str(job.pk), "long")
        send("clustering.run_if_small", str(job.pk), "quick", countdown=OVERTAKE_AFTER_S)


def send(
    task: str, key: str | int, queue: str, *, expires: int = MESSAGE_LIFE_S, countdown: int | None = None
) -> None:
    try:
        app.send_task(task, [key], queue=queue, expires=expires, countdown=countdown, retry=False)
    except Exception:
        logger.warning("The broker did not take %s %s; it will be sent again.", task, key, exc_info=True)
