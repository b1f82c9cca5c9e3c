"""A dataset's uploads and cleaning settings, and each upload's report."""

from collections.abc import Iterable
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from clustering.actions.uploads import clean_again, remove_upload, rename_upload
from clustering.downloads import set_aside_download
from clustering.formats.schema.detected import DetectedSchema
from clustering.models import Run, Track, Upload
from clustering.services.imports.previews import waiting_uploads
from clustering.services.imports.upload_reports import listed_uploads
from clustering.views.base import SignedInRequest, change
from clustering.views.imports.forms import ROLE_LABELS, ImportForm
from clustering.views.local_time import shown_dataset

RECENT_UPLOADS = 3


def reading_tables(
    understood: Iterable[DetectedSchema],
) -> list[tuple[DetectedSchema, list[tuple[str, str]]]]:
    return [
        (one, [(ROLE_LABELS[role], text) for role, text in one.described_columns()]) for one in understood
    ]


@require_safe
def recent(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    uploads = listed_uploads(dataset)
    context = {
        "dataset": dataset,
        "uploads": uploads[:RECENT_UPLOADS],
        "count": uploads.count(),
        "waiting": waiting_uploads(request.user, dataset).count(),
    }
    return render(request, "importing/recent.html", context)


@require_safe
def overview(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    context = {
        "dataset": dataset,
        "uploads": listed_uploads(dataset),
        "cleaning_fields": ImportForm(dataset.cleaning_options, {}).cleaning_fields({}),
        "can_edit": dataset.project.is_editable_by(request.user),
    }
    return render(request, "importing/overview.html", context)


@require_safe
def report(request: SignedInRequest, upload_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, Upload.fetch(request.user, upload_id).dataset_id)
    upload = get_object_or_404(listed_uploads(dataset), pk=upload_id)
    tracks = Track.objects.from_upload(upload)
    context = {
        "dataset": dataset,
        "upload": upload,
        "report": upload.import_report,
        "tables": reading_tables(map(DetectedSchema.model_validate, upload.understood)),
        "track_count": tracks.current().count(),
        "run_count": Run.objects.filter(series__dataset=dataset, memberships__track__in=tracks)
        .values("pk")
        .distinct()
        .count(),
        "can_edit": dataset.project.is_editable_by(request.user),
    }
    return render(request, "importing/report.html", context)


@require_safe
def set_aside(request: SignedInRequest, upload_id: UUID) -> StreamingHttpResponse:
    return set_aside_download(Upload.fetch(request.user, upload_id))


@change
def rename(request: SignedInRequest, upload_id: UUID) -> HttpResponse:
    rename_upload(request.user, Upload.fetch(request.user, upload_id), request.POST.get("name", ""))
    return HttpResponseClientRefresh()


@change
def remove(request: SignedInRequest, upload_id: UUID) -> HttpResponse:
    job = remove_upload(request.user, Upload.fetch(request.user, upload_id))
    return HttpResponseClientRedirect(reverse("dataset", args=[job.dataset_id]))


@change
def clean(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    clean_again(
        request.user, dataset, ImportForm(dataset.cleaning_options, request.POST.dict()).changed_options()[1]
    )
    return HttpResponseClientRedirect(reverse("dataset", args=[dataset_id]))
