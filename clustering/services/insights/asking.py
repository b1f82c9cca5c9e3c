"""Asking a worker for an insight. Unlike a job it changes nothing, so a lost one is simply asked for again."""

from datetime import timedelta

from django.utils import timezone

from clustering.jobs.queue import send
from clustering.models import Insight, Run, Track

RETRY_AFTER = timedelta(seconds=20)


def ask(run: Run, track: Track | None = None) -> Insight:
    """The insight as it stands. The caller asks again until it has an answer, or has failed."""
    insight, is_new = Insight.objects.defer("answer").get_or_create(run=run, track=track)
    overdue = Insight.objects.filter(pk=insight.pk, answer=None, asked_at__lt=timezone.now() - RETRY_AFTER)
    if is_overdue := overdue.update(asked_at=timezone.now(), failed=False):
        insight.failed = False
    if is_new or is_overdue:
        send("clustering.answer_insight", insight.pk, "quick")
    return insight
