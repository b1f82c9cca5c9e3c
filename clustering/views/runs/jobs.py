from uuid import UUID

from clustering.actions.jobs import cancel_job, retry_job
from clustering.models import Job
from clustering.views.base import SignedInRequest, change


@change
def cancel(request: SignedInRequest, job_id: UUID) -> None:
    cancel_job(request.user, Job.fetch(request.user, job_id))


@change
def retry(request: SignedInRequest, job_id: UUID) -> None:
    retry_job(request.user, Job.fetch(request.user, job_id))
