"""Uploads that wait in a preview, until they are imported, discarded or a day old."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from clustering.models import Dataset, Upload, User

PREVIEW_LIFE = timedelta(days=1)


def waiting_uploads(user: User, dataset: Dataset) -> QuerySet[Upload]:
    return dataset.uploads.filter(previewer=user)


def preview_key(uploads: Sequence[Upload]) -> str:
    """Tells one choice of files from the next, which replaces it whole."""
    return uploads[0].pk.hex[:12] if uploads else ""


@transaction.atomic
def expire_previews() -> None:
    discard_uploads(
        Upload.objects.filter(previewer__isnull=False, created_at__lt=timezone.now() - PREVIEW_LIFE)
    )


def discard_uploads(uploads: QuerySet[Upload]) -> None:
    discarded = dict(uploads.select_for_update().values_list("pk", "dataset"))
    Upload.objects.filter(pk__in=discarded).delete()
    Dataset.objects.filter(pk__in=discarded.values(), provisional=True, uploads=None).delete()
