"""Asking a worker for an insight. Unlike a job it changes nothing, so a lost one is simply asked for again."""

from datetime import timedelta

from django.utils import timezone

from clustering.jobs.queue import send
from clustering.models import Insight, Run, Track

RETRY_AFTER = timedelta(seconds=20)


def ask(run: Run, track: Track | None = None) -> Insight:
    """The insight as it stands. The caller asks again until it has an answer, or has failed."""
    insight, is_new = Insight.objects.get_or_create(run=run, track=track)
    is_overdue = insight.answer is None and insight.asked_at < timezone.now() - RETRY_AFTER
    if is_overdue:
        Insight.objects.filter(pk=insight.pk).update(asked_at=timezone.now(), failed=False)
        insight.failed = False
    if is_new or is_overdue:
        send("clustering.answer_insight", insight.pk, "quick")
    return insight
