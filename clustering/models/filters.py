"""Which tracks to look at, or to cluster. A series stores one of these."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from django.contrib.gis.geos import Polygon
from django.db.models import Q
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_validator

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
# A map can be dragged through many copies of the world, but far larger numbers overflow in GEOS.
Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]


def crossing(ring: Sequence[Sequence[float]], line: str) -> Q:
    """Lines that touch a polygon in any copy of the world, since both may run on past 180°."""
    nearest, condition = -round(ring[0][0] / 360), Q()
    for turn in (nearest - 1, nearest, nearest + 1):
        moved = Polygon([(lon + 360 * turn, lat) for lon, lat in (*ring, ring[0])], srid=4326)
        # A lasso may cross itself.
        condition |= Q(**{f"{line}__intersects": moved.make_valid()})
    return condition


class TrackFilter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    since: datetime | None = None
    until: datetime | None = None
    # A moving window, which ends with the dataset's newest track. `Series.tracks` applies it.
    last_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    # West, south, east and north.
    area: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    # A track needs one of the values of every attribute named.
    attributes: dict[Text, Annotated[list[Text], Field(min_length=1)]] = {}

    @field_validator("since", "until")
    @classmethod
    def in_utc(cls, time: datetime | None) -> datetime | None:
        if time and time.year in (datetime.min.year, datetime.max.year):
            raise ValueError("the year must be from 2 to 9998")
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))

    @field_validator("attributes")
    @classmethod
    def in_order(cls, attributes: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: sorted(set(values)) for name, values in attributes.items()}

    @model_validator(mode="after")
    def must_end_after_it_starts(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("the filter ends before it starts")
        return self

    @staticmethod
    def grouped(pairs: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
        attributes = defaultdict(list)
        for name, value in pairs:
            attributes[name].append(value)
        return attributes

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def with_window(self, days: float | str | None) -> Self:
        return self.model_validate(self.stored() | {"last_days": days})

    def without_window(self) -> Self:
        return self.with_window(None)

    def condition(self, path: str = "") -> Q:
        """The filter as a query on tracks, or on a model that reaches its track by `path`."""
        lookups = {f"{path}ended_at__gte": self.since, f"{path}started_at__lte": self.until}
        condition = Q(**{lookup: time for lookup, time in lookups.items() if time})
        if self.area:
            west, south, east, north = self.area
            east += 360 * (east < west)
            condition &= crossing([(west, south), (east, south), (east, north), (west, north)], f"{path}line")
        for name, values in self.attributes.items():
            choices = (Q(**{f"{path}attributes__contains": {name: value}}) for value in values)
            condition &= Q(*choices, _connector=Q.OR)
        return condition

    def __str__(self) -> str:
        parts = [
            self.since and f"from {self.since:%Y-%m-%d %H:%M}",
            self.until and f"until {self.until:%Y-%m-%d %H:%M}",
            self.last_days and f"last {self.last_days:g} day{'s' * (self.last_days != 1)}",
            self.area and "within {:.3f}, {:.3f} to {:.3f}, {:.3f}".format(*self.area),
            *(f"{name} is {' or '.join(values)}" for name, values in self.attributes.items()),
        ]
        return "; ".join(part for part in parts if part)
