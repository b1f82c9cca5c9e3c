from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Schema
from pydantic import BaseModel

from clustering.engine.settings import Settings
from clustering.models import Run, User
from clustering.models.filters import TrackFilter
from clustering.models.jobs import State


class TokenRequest(HttpRequest):
    """A request that TokenAuth has let through."""

    user: User


class NameIn(Schema):
    name: str


class Named(Schema):
    id: UUID
    name: str


class Started(Schema):
    id: UUID
    job_id: UUID


class RegroupIn(BaseModel, extra="forbid"):
    k: int | None = None


class StageOut(Schema):
    name: str
    state: str
    progress: float
    seconds: float
    losses: list[float]


class JobOut(Schema):
    id: UUID
    kind: str
    state: State
    message: str
    dataset_id: UUID
    upload_id: UUID | None
    run_id: UUID | None
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    stages: list[StageOut]


class RunIn(Settings):
    filter: TrackFilter = TrackFilter()


class RunOut(Named):
    dataset_id: UUID = Field(alias="series.dataset_id")
    series_id: UUID
    created_at: datetime
    published_at: datetime | None = Field(description="Null until the run has a result.")
    current: bool = Field(description="Whether this is the result on show for its series.")
    revision: int = Field(alias="series.revision")
    filter: dict[str, Any] = Field(alias="series.track_filter")
    settings: dict[str, Any]
    k_evidence: list[list[float]]
    scores: dict[str, Any]
    route_rules: dict[str, Any] = Field(
        description="By route: the least and the most `tolerance` in metres, its `tolerance_share` of a route's "
        "length if it was chosen, and `min_tracks`."
    )

    @staticmethod
    def resolve_current(run: Run) -> bool:
        return run.series.current_run_id == run.pk


class ClusterOut(Named):
    number: int
    colour: str
    notes: str
    approved: bool


class RunClusterOut(ClusterOut):
    size: int
    outliers: int
    tightness: float
