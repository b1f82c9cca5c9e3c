from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import BaseModel

from clustering.actions.base import require_editor
from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks, merge_clusters, move_tracks, start_split
from clustering.actions.undo import history, set_undone
from clustering.api.schemas import ClusterOut, Started, TokenRequest
from clustering.errors import InputError
from clustering.models import Cluster, Cohort, Correction, Run, Track, User
from clustering.services.corrections.stating import Members

router = Router()


class CorrectionIn(Schema):
    model_config = {"extra": "forbid"}

    # The revision that the caller last read. With it, an edit to something changed since is refused.
    revision: int | None = None


class DescribeIn(CorrectionIn):
    name: str | None = None
    colour: str | None = None
    notes: str | None = None
    approved: bool | None = None


class MoveIn(CorrectionIn):
    tracks: list[int]
    into: UUID | None


class MarkIn(CorrectionIn):
    tracks: list[int]
    outlier: bool


class MergeIn(CorrectionIn):
    clusters: list[UUID]
    into: UUID


class SplitIn(CorrectionIn):
    cluster: UUID
    parts: int = 2


# Ninja's own Schema is slow over a thousand rows.
class MemberOut(BaseModel):
    id: int = Field(validation_alias="track_id")
    object_id: str
    start: datetime | None
    end: datetime | None
    cluster_id: UUID
    machine_cluster_id: UUID
    firmness: float
    outlier: bool
    reviewed: bool


class CorrectionOut(Schema):
    id: UUID
    revision: int
    kind: str
    summary: str
    cluster_id: UUID | None
    username: str | None = Field(None, alias="user.username")
    created_at: datetime
    undone_at: datetime | None


def _members(user: User, run: Run, tracks: list[int]) -> Members:
    require_editor(user, run.series.dataset.project)
    members = run.memberships.filter(track__in=tracks)
    if unknown := set(tracks) - set(members.values_list("track", flat=True)):
        raise InputError(f"This run has no track {min(unknown)}.")
    return members


@router.get("/clusters/{uuid:cluster_id}", response=ClusterOut)
def get_cluster(request: TokenRequest, cluster_id: UUID) -> Cluster:
    return Cluster.fetch(request.user, cluster_id)


@router.patch("/clusters/{uuid:cluster_id}", response=ClusterOut)
def describe(request: TokenRequest, cluster_id: UUID, body: DescribeIn) -> Cluster:
    cluster = Cluster.fetch(request.user, cluster_id)
    describe_cluster(request.user, cluster, body.dict(exclude={"revision"}, exclude_none=True), body.revision)
    return cluster


@router.get("/runs/{uuid:run_id}/tracks", response=list[MemberOut])
@paginate
def list_tracks(request: TokenRequest, run_id: UUID) -> QuerySet[Any, Any]:
    members = Run.fetch(request.user, run_id).memberships.order_by("track")
    own = ("track_id", "firmness", "outlier", "reviewed")
    # Unlike a join, these are left out when the rows are counted.
    track, cohort = Track.objects.filter(pk=OuterRef("track")), Cohort.objects.filter(pk=OuterRef("cohort"))
    fields = {"object_id": "object_id", "start": "started_at", "end": "ended_at"}
    rows: QuerySet[Any, Any] = members.values(
        *own,
        **{name: Subquery(track.values(field)) for name, field in fields.items()},
        **{name: Subquery(cohort.values(name)) for name in ("cluster_id", "machine_cluster_id")},
    )
    return rows


@router.post("/runs/{uuid:run_id}/move", response=CorrectionOut)
def move(request: TokenRequest, run_id: UUID, body: MoveIn) -> Correction:
    run = Run.fetch(request.user, run_id)
    return move_tracks(request.user, run, _members(request.user, run, body.tracks), body.into, body.revision)


@router.post("/runs/{uuid:run_id}/mark", response=CorrectionOut)
def mark(request: TokenRequest, run_id: UUID, body: MarkIn) -> Correction:
    run = Run.fetch(request.user, run_id)
    members = _members(request.user, run, body.tracks)
    return judge_tracks(request.user, run, members, body.outlier, body.revision)


@router.post("/runs/{uuid:run_id}/merge", response=CorrectionOut)
def merge(request: TokenRequest, run_id: UUID, body: MergeIn) -> Correction:
    return merge_clusters(
        request.user, Run.fetch(request.user, run_id), body.clusters, body.into, body.revision
    )


@router.post("/runs/{uuid:run_id}/split", response=Started)
def split(request: TokenRequest, run_id: UUID, body: SplitIn) -> dict[str, Any]:
    job = start_split(request.user, Run.fetch(request.user, run_id), body.cluster, body.parts, body.revision)
    return {"id": run_id, "job_id": job.pk}


@router.get("/runs/{uuid:run_id}/corrections", response=list[CorrectionOut])
@paginate
def list_corrections(request: TokenRequest, run_id: UUID) -> QuerySet[Correction]:
    return history(Run.fetch(request.user, run_id)).select_related("user")


@router.get("/corrections/{uuid:correction_id}", response=CorrectionOut)
def get_correction(request: TokenRequest, correction_id: UUID) -> Correction:
    return Correction.fetch(request.user, correction_id)


@router.post("/corrections/{uuid:correction_id}/undo", response=CorrectionOut)
def undo(request: TokenRequest, correction_id: UUID) -> Correction:
    set_undone(request.user, correction := Correction.fetch(request.user, correction_id), True)
    return correction


@router.post("/corrections/{uuid:correction_id}/redo", response=CorrectionOut)
def redo(request: TokenRequest, correction_id: UUID) -> Correction:
    set_undone(request.user, correction := Correction.fetch(request.user, correction_id), False)
    return correction
