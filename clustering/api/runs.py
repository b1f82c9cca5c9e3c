from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.utils import timezone
from ninja import Router
from ninja.pagination import paginate

from clustering.actions.runs import place_new_tracks, regroup_run, start_run
from clustering.api.schemas import (
    ClusterOut,
    RegroupIn,
    RunClusterOut,
    RunIn,
    RunOut,
    Started,
    TokenRequest,
)
from clustering.downloads import export_download
from clustering.engine.settings import Settings
from clustering.models import Dataset, Job, Run

router = Router()


def started(job: Job) -> dict[str, Any]:
    return {"id": job.run_id, "job_id": job.pk}


@router.post("/datasets/{uuid:dataset_id}/runs", response=Started)
def add_run(request: TokenRequest, dataset_id: UUID, body: RunIn = RunIn()) -> dict[str, Any]:  # noqa: B008
    settings = Settings.model_validate(body.model_dump(exclude={"filter"}))
    return started(start_run(request.user, Dataset.fetch(request.user, dataset_id), settings, body.filter))


@router.get("/datasets/{uuid:dataset_id}/runs", response=list[RunOut])
@paginate
def list_runs(request: TokenRequest, dataset_id: UUID) -> QuerySet[Run]:
    runs = Run.objects.filter(series__dataset=Dataset.fetch(request.user, dataset_id))
    return runs.select_related("series").order_by("created_at")


@router.post("/runs/{uuid:run_id}/regroup", response=Started)
def regroup(request: TokenRequest, run_id: UUID, body: RegroupIn) -> dict[str, Any]:
    return started(regroup_run(request.user, Run.fetch(request.user, run_id), body.k))


@router.post("/runs/{uuid:run_id}/place", response=Started)
def place(request: TokenRequest, run_id: UUID) -> dict[str, Any]:
    return started(place_new_tracks(request.user, Run.fetch(request.user, run_id)))


@router.get("/runs/{uuid:run_id}/clusters", response=list[RunClusterOut])
@paginate
def list_clusters(request: TokenRequest, run_id: UUID) -> list[dict[str, Any]]:
    run = Run.fetch(request.user, run_id)
    run.require_result()
    return [
        ClusterOut.from_orm(each.cluster).dict()
        | {"size": each.size, "outliers": each.outliers, "tightness": each.tightness}
        for each in run.cluster_summaries()
    ]


@router.get("/runs/{uuid:run_id}/export")
def export(request: TokenRequest, run_id: UUID, format: str = "csv", of: str = "tracks") -> HttpResponseBase:
    run = Run.fetch(request.user, run_id)
    with timezone.override(run.series.dataset.zone):
        return export_download(run, format, of)
