"""The part of the tracks that a run is about, as the page, the API, the command and Python all take it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    field_validator,
    model_validator,
)

from clustering.tracks.regions import Circle, Polygons
from clustering.tracks.segments import Clip
from clustering.units import parse_distance

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Height = Annotated[
    FiniteFloat,
    Field(ge=-1e5, le=1e7),
    BeforeValidator(lambda height: round(parse_distance(height), 6) if isinstance(height, str) else height),
]


class Scope(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    since: datetime | None = Field(default=None, description="only tracks that end at or after this time")
    until: datetime | None = Field(default=None, description="only tracks that start at or before this time")
    within: Text | None = Field(
        default=None, description="only the segments inside a circle, LAT,LON,RADIUS, or an area"
    )
    above: Height | None = Field(default=None, description="only the segments above a height, such as 3000ft")
    below: Height | None = Field(default=None, description="only the segments below a height, such as FL100")

    @field_validator("since", "until")
    @classmethod
    def in_utc(cls, time: datetime | None) -> datetime | None:
        if time and time.year in (datetime.min.year, datetime.max.year):
            raise ValueError("the year must be from 2 to 9998")
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))

    @field_validator("within")
    @classmethod
    def in_one_spelling(cls, within: str | None) -> str | None:
        return str(Circle.parse(within) or within.strip()) or None if within else None

    @model_validator(mode="after")
    def must_hold_something(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("the filter ends before it starts")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("nothing is both above the one height and below the other")
        return self

    @property
    def cuts(self) -> bool:
        return (self.within, self.above, self.below) != (None, None, None)

    @property
    def area_name(self) -> str | None:
        """`within`, unless that is a circle."""
        return self.within if self.within and not Circle.parse(self.within) else None

    def clip(self, area: Any = None) -> Clip:
        """`area` are the polygons that `area_name` stands for."""
        region = Polygons(area) if area else Circle.parse(self.within) if self.within else None
        return Clip(region, self.above, self.below)
