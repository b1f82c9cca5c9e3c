"""When a schedule is due."""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from clustering.time_zones import time_zones

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS = get_args(Weekday)
# JSON Schema's own format for a time demands an offset.
LocalTime = Annotated[
    time, WithJsonSchema({"type": "string", "pattern": r"^[0-2][0-9]:[0-5][0-9](:[0-9.]+)?$"})
]


class Timetable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    every: Literal["hour", "day", "week", "cron"] = "day"
    at: LocalTime = Field(
        default=time(3), description="local time; an hourly schedule takes only its minutes"
    )
    weekday: Weekday = "monday"
    cron: str = Field(default="", max_length=200, description="five fields, where `every` is cron")
    time_zone: str = "UTC"

    @model_validator(mode="after")
    def must_come_round(self) -> Self:
        if self.time_zone not in time_zones():
            raise ValueError("the time zone must be a name such as Europe/Paris")
        if self.at.tzinfo:
            raise ValueError("the time takes its zone from time_zone, so give it no offset")
        if self.every != "cron" and self.cron:
            raise ValueError("a cron expression needs `every` to be cron")
        if len(self.expression.split()) != 5:
            raise ValueError("a cron expression has five fields: minute, hour, day, month and weekday")
        try:
            next(self.times_after(datetime.now(UTC)))
        except CronSimError as error:
            raise ValueError(f"the cron expression has a {str(error).lower()}") from None
        except StopIteration:
            raise ValueError("the cron expression never comes round") from None
        return self

    @property
    def expression(self) -> str:
        return {
            "hour": f"{self.at.minute} * * * *",
            "day": f"{self.at.minute} {self.at.hour} * * *",
            "week": f"{self.at.minute} {self.at.hour} * * {self.weekday[:3]}",
            "cron": self.cron,
        }[self.every]

    def simulated_from(self, moment: datetime) -> CronSim:
        return CronSim(self.expression, moment.astimezone(ZoneInfo(self.time_zone)))

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC. A local time that the clocks skip comes just after the jump, and a repeated one comes once."""
        # During an hour that a clock change repeats, CronSim may return a time from its first pass, already past.
        return (due for local in self.simulated_from(moment) if (due := local.astimezone(UTC)) > moment)

    def __str__(self) -> str:
        match self.every:
            case "hour":
                return f"Hourly at :{self.at:%M}"
            case "day":
                return f"Daily at {self.at:%H:%M}"
            case "week":
                return f"{self.weekday.capitalize()}s at {self.at:%H:%M}"
        return self.simulated_from(datetime.now(UTC)).explain()
