"""Uploads, their reports, and a dataset's import settings."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Body, File, Router, Schema, UploadedFile
from ninja.pagination import paginate
from pydantic import BaseModel

from clustering.actions.uploads import clean_again, import_again, remove_upload, rename_upload, upload_file
from clustering.api.schemas import Named, Started, TokenRequest
from clustering.downloads import set_aside_download
from clustering.errors import InputError
from clustering.formats.options import ALL_OPTIONS, ReadOptions, parse_options, refuse_unknown
from clustering.models import Dataset, Upload
from clustering.services.imports.upload_reports import listed_uploads
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport

router = Router()


def _described(opening: str, *models: type[BaseModel]) -> str:
    fields = (each for model in models for each in model.model_fields.items())
    return "\n".join([f"{opening}\n", *(f"- `{name}`: {field.description}" for name, field in fields)])


class UploadOut(Named):
    created_at: datetime
    imported: bool
    state: str
    message: str
    question: dict[str, Any] | None
    read_options: dict[str, Any]
    understood: list[dict[str, Any]]
    report: ImportReport | None


class UploadIn(Schema):
    name: str = ""


class SettingsOut(Schema):
    read_options: dict[str, Any]
    cleaning_options: dict[str, Any]


class OptionsIn(BaseModel):
    model_config = {"extra": "allow"}


@router.post(
    "/datasets/{uuid:dataset_id}/uploads",
    response=Started,
    description=_described("Other form fields may be any of:", ReadOptions, CleaningOptions),
)
def add_upload(request: TokenRequest, dataset_id: UUID, file: File[UploadedFile]) -> dict[str, Any]:
    dataset = Dataset.fetch(request.user, dataset_id)
    if len(request.FILES.getlist("file")) > 1:
        raise InputError("Send one file a call, or zip them.")
    job = upload_file(request.user, dataset, file, *_options(request.GET.dict() | request.POST.dict()))
    return {"id": job.upload_id, "job_id": job.pk}


@router.get("/datasets/{uuid:dataset_id}/uploads", response=list[UploadOut])
@paginate
def list_uploads(request: TokenRequest, dataset_id: UUID) -> QuerySet[Upload]:
    return listed_uploads(Dataset.fetch(request.user, dataset_id))


@router.get("/datasets/{uuid:dataset_id}/import-settings", response=SettingsOut)
def get_settings(request: TokenRequest, dataset_id: UUID) -> Dataset:
    return Dataset.fetch(request.user, dataset_id)


@router.post(
    "/datasets/{uuid:dataset_id}/clean",
    response=Started,
    description=_described("The body may have any of:", CleaningOptions),
)
def clean(request: TokenRequest, dataset_id: UUID, options: Body[OptionsIn]) -> dict[str, Any]:
    dataset = Dataset.fetch(request.user, dataset_id)
    _, cleaning = _options(options.model_dump(), CleaningOptions.model_fields)
    return {"id": dataset.pk, "job_id": clean_again(request.user, dataset, cleaning).pk}


@router.get("/uploads/{uuid:upload_id}", response=UploadOut)
def get_upload(request: TokenRequest, upload_id: UUID) -> Upload:
    return get_object_or_404(listed_uploads(Upload.fetch(request.user, upload_id).dataset), pk=upload_id)


@router.patch("/uploads/{uuid:upload_id}", response=UploadOut)
def rename(request: TokenRequest, upload_id: UUID, body: UploadIn) -> Upload:
    upload = get_upload(request, upload_id)
    rename_upload(request.user, upload, body.name)
    return upload


@router.delete("/uploads/{uuid:upload_id}", response=Started)
def remove(request: TokenRequest, upload_id: UUID) -> dict[str, Any]:
    return {"id": upload_id, "job_id": remove_upload(request.user, get_upload(request, upload_id)).pk}


@router.post(
    "/uploads/{uuid:upload_id}/import",
    response=Started,
    description=_described("The body may have any of:", ReadOptions, CleaningOptions),
)
def read_again(request: TokenRequest, upload_id: UUID, options: Body[OptionsIn]) -> dict[str, Any]:
    job = import_again(request.user, get_upload(request, upload_id), *_options(options.model_dump()))
    return {"id": upload_id, "job_id": job.pk}


@router.get("/uploads/{uuid:upload_id}/set-aside")
def set_aside(request: TokenRequest, upload_id: UUID) -> StreamingHttpResponse:
    return set_aside_download(get_upload(request, upload_id))


def _options(
    values: Mapping[str, Any], known: Collection[str] = ALL_OPTIONS
) -> tuple[ReadOptions, CleaningOptions]:
    refuse_unknown(values, known)
    return parse_options({name: "" if value is None else value for name, value in values.items()})
