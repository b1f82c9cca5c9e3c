from datetime import datetime
from itertools import islice
from typing import Literal, Self

from django.db import models
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from clustering.engine.settings import Settings
from clustering.models.access import Owned
from clustering.models.accounts import User
from clustering.models.datasets import Dataset
from clustering.models.filters import TrackFilter
from clustering.models.projects import Member
from clustering.models.runs import Series
from clustering.models.timetables import Timetable

TIMES_SHOWN = 3


class ScheduleConfig(BaseModel):
    """What a schedule does, and when. The page and the API both validate through this."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    when: Timetable = Field(default_factory=Timetable)
    work: Literal["recluster", "place"] = "recluster"
    settings: Settings = Field(default_factory=Settings)
    filter: TrackFilter = TrackFilter()
    keep: int = Field(default=10, ge=1, le=1000, description="how many of its newest runs are never pruned")
    mail: bool = Field(default=True, description="whether its notices are also mailed, where mail is set up")

    def amended(self, given: Self) -> Self:
        """A copy with the fields that were explicitly set in `given`, also within `when` and `settings`."""
        changes, values = given.model_dump(exclude_unset=True), self.model_dump()
        when, settings = changes.get("when", {}), changes.get("settings", {})
        # Reset the fields that depend on a changed choice, because their old values may now be invalid.
        when = ({"cron": ""} if "every" in when else {}) | when
        if settings.get("by", self.settings.by) != self.settings.by or settings.get("method") == "paper":
            settings = {
                "mirror": False,
                "either_direction": False,
                "tolerance": None,
                "min_tracks": None,
            } | settings
        merged = {"when": values["when"] | when, "settings": Settings.parse(values["settings"] | settings)}
        return self.model_validate(values | changes | merged)


class ScheduleQuerySet(models.QuerySet["Schedule"]):
    def active(self) -> Self:
        return self.exclude(next_at=None)

    def without_rights(self) -> Self:
        rights = Member.editors().filter(
            project=models.OuterRef("dataset__project"), user=models.OuterRef("author"), user__is_active=True
        )
        return self.exclude(models.Exists(rights))


class Schedule(Owned):
    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="schedules")
    # Whoever last saved or resumed it. It acts with their rights.
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    stored_config = models.JSONField()
    # None while it is paused.
    next_at = models.DateTimeField(null=True, db_index=True)
    paused_because = models.TextField(blank=True)
    last_at = models.DateTimeField(null=True)
    # What it did then: started a job, or else skipped for a reason.
    last_job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="+")
    skipped_because = models.TextField(blank=True)

    objects = ScheduleQuerySet.as_manager()

    def __str__(self) -> str:
        return str(self.config.when)

    @property
    def config(self) -> ScheduleConfig:
        return ScheduleConfig.model_validate(self.stored_config)

    @property
    def is_paused(self) -> bool:
        return self.next_at is None

    def series(self) -> Series | None:
        """The series for this schedule's settings and filter; None until it has had a run."""
        config = self.config
        return self.dataset.series.filter(**Series.key(config.settings, config.filter)).first()

    def next_times(self) -> list[datetime]:
        if self.next_at is None:
            return []
        later = self.config.when.times_after(max(self.next_at, timezone.now()))
        return [self.next_at, *islice(later, TIMES_SHOWN - 1)]

    def advance(self) -> None:
        """Makes it due at its next time from now, so any number of missed times make one run."""
        self.next_at, self.paused_because = next(self.config.when.times_after(timezone.now()), None), ""

    def pause(self, reason: str) -> None:
        self.next_at, self.paused_because = None, reason
        self.save()
