"""Mailing and expiring notices, and the page that each leads to."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from clustering.models import Notice, Run

logger = logging.getLogger(__name__)

NOTICE_LIFE = timedelta(days=90)
SUBJECTS = {
    "changed": "the clusters changed",
    "failed": "a scheduled run failed",
    "paused": "a schedule is paused",
}


def mail_notices() -> None:
    """Each is tried once, and only if its reader is still a member. It stays in the app either way."""
    for notice in Notice.objects.filter(awaits_mail=True).select_related("user", "run", "dataset__project"):
        is_ours = Notice.objects.filter(pk=notice.pk, awaits_mail=True).update(awaits_mail=False)
        if not is_ours or not Notice.visible_to(notice.user).filter(pk=notice.pk).exists():
            continue
        context = {"notice": notice, "address": settings.SITE_URL + address_of(notice)}
        if notice.run:
            report = reverse("report", args=[notice.dataset_id], query=_naming(notice.run))
            context["report"] = settings.SITE_URL + report
        subject = f"{notice.dataset}: {SUBJECTS[notice.kind]}"
        try:
            send_mail(subject, render_to_string("notices/mail.txt", context), None, [notice.user.email])
        except OSError as error:
            logger.warning("Notices could not be mailed: %s", error)
            # Stop here: an unresponsive mail server would cost this worker a timeout for every notice.
            return


def expire_notices() -> None:
    Notice.objects.filter(created_at__lt=timezone.now() - NOTICE_LIFE).delete()


def address_of(notice: Notice) -> str:
    """The page that has the details."""
    if notice.schedule_id or notice.kind == Notice.Kind.PAUSED:
        anchor = f"#schedule-{notice.schedule_id}" if notice.schedule_id else ""
        return reverse("schedules", args=[notice.dataset_id]) + anchor
    query = _naming(notice.run) | {"view": "changes"} if notice.run else {}
    return reverse("dataset", args=[notice.dataset_id], query=query)


def _naming(run: Run) -> dict[str, str]:
    """With its series, for when a schedule has pruned it."""
    return {"run": str(run.pk), "series": str(run.series_id)}
