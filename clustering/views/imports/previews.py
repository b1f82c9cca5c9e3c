"""The preview: of the files that someone has just chosen, or of one upload that is to be read again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np
import shapely
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.actions import previews
from clustering.actions.uploads import import_again
from clustering.formats.options import QuestionError, ReadOptions
from clustering.formats.schema.detected import Extent
from clustering.models import Dataset, Project, Upload
from clustering.services.imports.foreseeing import foresee
from clustering.services.imports.previews import preview_key, waiting_uploads
from clustering.time_zones import time_zones
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.lines import simplified_lines
from clustering.views.base import SignedInRequest, change
from clustering.views.imports.forms import TRIP_CHOICES, ImportForm, worded
from clustering.views.imports.trip_pictures import trip_picture
from clustering.views.imports.uploads import reading_tables
from clustering.views.local_time import shown_dataset
from clustering.views.map_traces import UNCLUSTERED, routes_response
from clustering.views.review.maps import basemap

if TYPE_CHECKING:
    from clustering.formats.preview import Preview

MOST_ROUTES = 1500
PREVIEW_COLOUR = "#2f7de1"


@change
def into_new_dataset(request: SignedInRequest, project_id: UUID) -> HttpResponse:
    project = Project.fetch(request.user, project_id)
    dataset = previews.preview_new_dataset(request.user, project, request.FILES.getlist("file"))
    return _to_preview(request, dataset)


@change
def into_dataset(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    previews.preview_files(request.user, dataset, request.FILES.getlist("file"))
    return _to_preview(request, dataset)


def _to_preview(request: SignedInRequest, dataset: Dataset) -> HttpResponse:
    files = preview_key(list(waiting_uploads(request.user, dataset)))
    return HttpResponseClientRedirect(reverse("preview", args=[dataset.pk], query={"files": files}))


@change
def confirm(request: SignedInRequest, **subject: UUID) -> HttpResponse:
    dataset, uploads, stored = _subject(request, **subject)
    read, cleaning = ImportForm(stored, request.POST.dict()).changed_options()
    if "upload_id" in subject:
        import_again(request.user, uploads[0], read, cleaning, previewed=True)
    else:
        previews.import_previewed(request.user, dataset, request.POST.get("files", ""), read, cleaning)
    return HttpResponseClientRedirect(reverse("dataset", args=[dataset.pk]))


@change
def discard(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    previews.discard_preview(
        request.user, shown_dataset(request.user, dataset_id), request.POST.get("files", "")
    )
    remains = Dataset.objects.filter(pk=dataset_id).exists()
    return HttpResponseClientRedirect(reverse("dataset", args=[dataset_id]) if remains else reverse("home"))


@require_safe
def page(request: SignedInRequest, **subject: UUID) -> HttpResponse:
    dataset, uploads, stored = _subject(request, **subject)
    form = ImportForm(stored, request.GET.dict())
    context: dict[str, Any] = {
        "dataset": dataset,
        "uploads": uploads,
        "files": request.GET.get("files") or preview_key(uploads),
        "reopened": uploads[0] if "upload_id" in subject else None,
        "can_edit": dataset.project.is_editable_by(request.user),
        "basemap": basemap(),
        "trips": form["trips"],
        "trip_choices": TRIP_CHOICES,
        "time_zones": time_zones(),
    }
    if form.mistake:
        # The fields stay as they were typed, for the mistake to be mended.
        context |= {
            "mistake": form.mistake,
            "reading_fields": form.reading_fields([]),
            "cleaning_fields": form.cleaning_fields({}),
        }
    else:
        context |= _findings(dataset, uploads, form)
        context["recleans"] = (
            form.cleaning != CleaningOptions(**dataset.cleaning_options) and dataset.tracks.exists()
        )
    return render(request, "importing/preview.html", context)


@gzip_page
@require_safe
def routes(request: SignedInRequest, **subject: UUID) -> JsonResponse:
    dataset, uploads, stored = _subject(request, **subject)
    if (form := ImportForm(stored, request.GET.dict())).mistake:
        return routes_response({}, [], 0, 0)
    tracks = foresee(dataset, uploads, _preview(dataset, uploads, form.read).positions, form.cleaning).tracks
    shown = tracks.take(np.linspace(0, len(tracks) - 1, min(len(tracks), MOST_ROUTES)).round().astype(int))
    lines = shapely.to_wkb(simplified_lines(shown)) if len(shown) else []
    trace = UNCLUSTERED | {"name": "Preview", "colour": PREVIEW_COLOUR}
    return routes_response({None: trace}, [(None, line) for line in lines], len(shown), len(tracks))


@gzip_page
@require_safe
def trip_choices(request: SignedInRequest, **subject: UUID) -> HttpResponse:
    """What each meaning of a trip would make of the files. The page asks once its choices are in view."""
    dataset, uploads, stored = _subject(request, **subject)
    choices = []
    if not (form := ImportForm(stored, request.GET.dict())).mistake:
        positions = _preview(dataset, uploads, form.read).positions
        for rule, _ in TRIP_CHOICES:
            tracks = build_tracks(
                [positions], form.cleaning.model_copy(update={"trips": rule, "as_is": False})
            ).tracks
            choices.append((rule, len(tracks), trip_picture(tracks)))
    return render(request, "importing/trip_pictures.html", {"choices": choices})


def _subject(
    request: SignedInRequest, dataset_id: UUID | None = None, upload_id: UUID | None = None
) -> tuple[Dataset, list[Upload], dict[str, Any]]:
    """The dataset, the uploads that are previewed, and the settings that they start from."""
    if upload_id:
        upload = Upload.fetch(request.user, upload_id)
        return upload.dataset, [upload], upload.read_options | upload.dataset.cleaning_options
    assert dataset_id
    dataset = shown_dataset(request.user, dataset_id)
    uploads = list(waiting_uploads(request.user, dataset))
    # An older tab must not show, or import, the files that have taken the place of its own.
    is_outdated = request.GET.get("files", key := preview_key(uploads)) != key
    return dataset, [] if is_outdated else uploads, dataset.cleaning_options


def _preview(dataset: Dataset, uploads: Sequence[Upload], read: ReadOptions) -> "Preview":
    # Imported here, since it brings polars into the web process.
    from clustering.formats.preview import Preview

    return Preview.of(
        [(upload.file_name, upload.local_path) for upload in uploads],
        read,
        dataset.recall(uploads[0]) if uploads else {},
    )


def _open_question(
    dataset: Dataset, uploads: Sequence[Upload], report: ImportReport, form: ImportForm
) -> QuestionError | None:
    """One about the cleaning, or a failed import's, whose cause may lie beyond the rows that a preview reads."""
    from clustering.formats.loading import ask_before_losing_most

    try:
        if not dataset.uploads.filter(imported=True).exists():
            ask_before_losing_most(report, form.cleaning)
    except QuestionError as question:
        return question
    asked = next((upload.question for upload in uploads if upload.question), None)
    if (
        not asked
        or asked["option"] in form.read.answers()
        or (asked["option"] == "trips" and form.cleaning != CleaningOptions())
    ):
        return None
    return QuestionError(asked["text"], asked["option"], asked["choices"])


def _findings(dataset: Dataset, uploads: Sequence[Upload], form: ImportForm) -> dict[str, Any]:
    preview = _preview(dataset, uploads, form.read)
    outcome = foresee(dataset, uploads, preview.positions, form.cleaning)
    asked = preview.question = preview.question or _open_question(dataset, uploads, outcome.report, form)
    return {
        "preview": preview,
        "extent": Extent.of(preview.positions),
        "report": outcome.report,
        "continued": outcome.continued,
        "tables": reading_tables(preview.understood),
        "question": asked and form[asked.option],
        "answers": asked
        and [(choice, worded(asked.option, choice), asked.samples.get(choice)) for choice in asked.choices],
        "reading_fields": [
            field
            for field in form.reading_fields(preview.understood)
            if not asked or field.name != asked.option
        ],
        "cleaning_fields": form.cleaning_fields(outcome.thresholds),
        "importable": bool(preview.readings or preview.too_large),
    }
