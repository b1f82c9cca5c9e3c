"""Telling a project's members what came of a job."""

from django.conf import settings

from clustering.models import Dataset, Job, Notice, Run, Schedule, User


def notify_members(
    dataset: Dataset,
    kind: Notice.Kind,
    text: str,
    *,
    mail: bool,
    run: Run | None = None,
    schedule: Schedule | None = None,
) -> None:
    members = User.objects.filter(pk__in=dataset.project.members.values("user"), is_active=True)
    mail = mail and settings.MAIL_IS_SET_UP
    Notice.objects.bulk_create(
        Notice(
            user=user,
            dataset=dataset,
            run=run,
            schedule=schedule,
            kind=kind,
            text=text,
            awaits_mail=mail and bool(user.email),
        )
        for user in members
    )


def notify_of_change(job: Job, summary: str) -> None:
    if summary and job.spec.notifies:
        text = f"{job.run}{_by_schedule(job)}: {summary}."
        notify_members(job.dataset, Notice.Kind.CHANGED, text, mail=_is_mailed(job), run=job.run)


def notify_of_failure(job: Job, message: str) -> None:
    """A schedule that keeps failing for the same reason says so once."""
    others = Job.objects.filter(schedule=job.schedule_id).exclude(pk=job.pk).order_by("queued_at")
    is_repeat = job.schedule_id and (last := others.last()) and last.message == message
    if job.spec.notifies and not is_repeat:
        text = f"{job.get_kind_display()}{_by_schedule(job)} failed. {message}"
        notify_members(job.dataset, Notice.Kind.FAILED, text, mail=_is_mailed(job), schedule=job.schedule)


def _by_schedule(job: Job) -> str:
    return f" by the schedule “{job.schedule}”" if job.schedule else ""


def _is_mailed(job: Job) -> bool:
    return job.schedule is not None and job.schedule.config.mail
