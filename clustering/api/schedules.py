from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from clustering.actions import scheduled_runs, schedules
from clustering.api.schemas import TokenRequest
from clustering.models import Dataset, Schedule
from clustering.models.schedules import ScheduleConfig

router = Router()


class ScheduleOut(Schema):
    id: UUID
    orders: ScheduleConfig = Field(
        alias="config", description="The body that would make this schedule again."
    )
    author: str | None = Field(None, alias="author.username")
    paused: bool = Field(alias="is_paused")
    paused_because: str
    next_times: list[datetime]
    last_at: datetime | None
    last_job_id: UUID | None
    skipped_because: str = Field(description="Why it started no job the last time.")


@router.post("/datasets/{uuid:dataset_id}/schedules", response=ScheduleOut)
def add_schedule(request: TokenRequest, dataset_id: UUID, body: ScheduleConfig | None = None) -> Schedule:
    return schedules.create_schedule(
        request.user, Dataset.fetch(request.user, dataset_id), body or ScheduleConfig()
    )


@router.get("/datasets/{uuid:dataset_id}/schedules", response=list[ScheduleOut])
@paginate
def list_schedules(request: TokenRequest, dataset_id: UUID) -> QuerySet[Schedule]:
    return Dataset.fetch(request.user, dataset_id).schedules.select_related("author").order_by("created_at")


@router.get("/schedules/{uuid:schedule_id}", response=ScheduleOut)
def get_schedule(request: TokenRequest, schedule_id: UUID) -> Schedule:
    return Schedule.fetch(request.user, schedule_id)


@router.patch("/schedules/{uuid:schedule_id}", response=ScheduleOut)
def change_schedule(request: TokenRequest, schedule_id: UUID, body: ScheduleConfig | None = None) -> Schedule:
    """Changes the fields that are given, also within `when` and `settings`. A `filter` is replaced whole."""
    schedule = Schedule.fetch(request.user, schedule_id)
    return schedules.change_schedule(
        request.user, schedule, schedule.config.amended(body or ScheduleConfig())
    )


@router.delete("/schedules/{uuid:schedule_id}", response={204: None})
def delete_schedule(request: TokenRequest, schedule_id: UUID) -> Status[None]:
    schedules.delete_schedule(request.user, Schedule.fetch(request.user, schedule_id))
    return Status(204, None)


@router.post("/schedules/{uuid:schedule_id}/pause", response=ScheduleOut)
def pause_schedule(request: TokenRequest, schedule_id: UUID) -> Schedule:
    return schedules.pause_schedule(request.user, Schedule.fetch(request.user, schedule_id))


@router.post("/schedules/{uuid:schedule_id}/resume", response=ScheduleOut)
def resume_schedule(request: TokenRequest, schedule_id: UUID) -> Schedule:
    return schedules.resume_schedule(request.user, Schedule.fetch(request.user, schedule_id))


@router.post("/schedules/{uuid:schedule_id}/run", response=ScheduleOut)
def run_schedule(request: TokenRequest, schedule_id: UUID) -> Schedule:
    """Gives `last_job_id`, or else `skipped_because`."""
    return scheduled_runs.run_now(request.user, Schedule.fetch(request.user, schedule_id))
