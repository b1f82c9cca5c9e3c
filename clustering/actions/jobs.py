from clustering.actions.base import action
from clustering.jobs import lifecycle
from clustering.models import Job, User
from clustering.services.quotas import charge_job, check_quota


def cancel_job(user: User, job: Job) -> None:
    with action(user, job.dataset.project, f"Cancelled a job of {job.dataset.name}"):
        lifecycle.cancel(job)


def retry_job(user: User, job: Job) -> None:
    with action(user, job.dataset.project, f"Retried a job of {job.dataset.name}"):
        is_removal = Job.objects.filter(pk=job.pk, track_change__removed__isnull=False).exists()
        if not is_removal:
            check_quota(user, needs_room=job.spec.needs_room)
        lifecycle.retry(job)
        charge_job(user, job)
