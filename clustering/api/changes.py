"""A series over time: fresh starts, pins, what each run changed, and the notices about it."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import BaseModel

from clustering.actions.notices import mark_read
from clustering.actions.pruning import pin_run
from clustering.actions.runs import start_run
from clustering.api.runs import started
from clustering.api.schemas import Started, TokenRequest
from clustering.engine.analysis.changes import REGROUPING_KINDS, TRAFFIC_KINDS
from clustering.models import ChangeReport, Dataset, Notice, Run, Series

router = Router()


class SeriesOut(Schema):
    id: UUID
    by: str
    method: str
    filter: dict[str, Any] = Field(alias="track_filter")
    current_run_id: UUID | None


class ChangeOut(Schema):
    kind: str = Field(
        description=f"Of traffic: {', '.join(TRAFFIC_KINDS)}. Of regrouping: {', '.join(REGROUPING_KINDS)}."
    )
    cluster: int = Field(description="The cluster's number.")
    before: int
    after: int
    other: int | None = Field(description="The cluster that it was split from, or merged into.")
    per_day: float | None = Field(description="Trips a day in the new period, where that is unusual.")
    usual_per_day: float | None


class NotCarried(Schema):
    what: str
    why: str


class TrendPoint(Schema):
    run_id: UUID | None = Field(description="Null once the run is deleted.")
    title: str
    created_at: datetime
    sizes: dict[int, int] = Field(description="By cluster number.")
    outliers: int
    summary: str

    @staticmethod
    def resolve_sizes(report: ChangeReport) -> dict[int, int]:
        return dict(report.sizes)


class ReportOut(TrendPoint):
    earlier_run_id: UUID | None = Field(alias="earlier_id")
    changes: list[ChangeOut]
    new_outliers: list[int] = Field(description="Track ids.")
    new_events: int
    shared: int
    stayed: int
    not_carried: list[NotCarried]


class Pinned(Schema):
    id: UUID
    pinned: bool


class NoticeOut(Schema):
    id: UUID
    created_at: datetime
    kind: str
    text: str
    dataset_id: UUID
    run_id: UUID | None
    read: bool


class ReadIn(BaseModel, extra="forbid"):
    ids: list[UUID] | None = Field(None, description="All of them if left out.")


class Marked(Schema):
    marked: int


@router.get("/datasets/{uuid:dataset_id}/series", response=list[SeriesOut])
@paginate
def list_series(request: TokenRequest, dataset_id: UUID) -> QuerySet[Series]:
    return Dataset.fetch(request.user, dataset_id).series.order_by("created_at")


@router.get("/series/{uuid:series_id}/trend", response=list[TrendPoint])
@paginate
def get_trend(request: TokenRequest, series_id: UUID) -> QuerySet[ChangeReport]:
    return Series.fetch(request.user, series_id).reports.all()


@router.post("/runs/{uuid:run_id}/afresh", response=Started)
def start_afresh(request: TokenRequest, run_id: UUID) -> dict[str, Any]:
    """Clusters again with this run's settings, but without its series' clusters, names and corrections."""
    run = Run.fetch(request.user, run_id)
    job = start_run(request.user, run.series.dataset, run.engine_settings, run.series.filter, afresh=True)
    return started(job)


@router.get("/runs/{uuid:run_id}/changes", response=list[ReportOut])
@paginate
def list_changes(request: TokenRequest, run_id: UUID) -> QuerySet[ChangeReport]:
    """What the run changed, and then what each placing of new tracks into it did."""
    run = Run.fetch(request.user, run_id)
    run.require_result()
    return run.reports.all()


@router.post("/runs/{uuid:run_id}/pin", response=Pinned)
def pin(request: TokenRequest, run_id: UUID) -> Run:
    pin_run(request.user, run := Run.fetch(request.user, run_id), pinned=True)
    return run


@router.post("/runs/{uuid:run_id}/unpin", response=Pinned)
def unpin(request: TokenRequest, run_id: UUID) -> Run:
    pin_run(request.user, run := Run.fetch(request.user, run_id), pinned=False)
    return run


@router.get("/notices", response=list[NoticeOut])
@paginate
def list_notices(request: TokenRequest, unread: bool = False) -> QuerySet[Notice]:
    notices = Notice.visible_to(request.user)
    return notices.filter(read=False) if unread else notices


@router.post("/notices/read", response=Marked)
def read_notices(request: TokenRequest, body: ReadIn | None = None) -> dict[str, int]:
    return {"marked": mark_read(request.user, body.ids if body else None)}
