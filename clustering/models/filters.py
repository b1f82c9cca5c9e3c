"""Which tracks to look at, or to cluster. A series stores one of these."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Self
from uuid import UUID

from django.db.models import Q
from django.utils.timezone import localtime
from pydantic import Field, FiniteFloat, field_validator

from clustering.errors import InputError
from clustering.models.line_queries import box_of, copies_of, passing_through
from clustering.models.places import Area
from clustering.models.tracks import TrackQuerySet
from clustering.tracks.scope import Scope, Text
from clustering.tracks.segments import Clip
from clustering.units import distance_to_edit

# A map can be dragged through many copies of the world, but far larger numbers overflow in GEOS.
Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]


class TrackFilter(Scope):
    """`within` is a circle, or the name of one of the dataset's areas. `Series.tracks` gives the segments."""

    # A moving window, which ends with the dataset's newest track. `Series.tracks` applies it.
    last_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    # West, south, east and north.
    area: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    # A track needs one of the values of every attribute named.
    attributes: dict[Text, Annotated[list[Text], Field(min_length=1)]] = {}

    @field_validator("attributes")
    @classmethod
    def in_order(cls, attributes: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: sorted(set(values)) for name, values in attributes.items()}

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

    def whenever(self) -> Self:
        return self.model_copy(update={"since": None, "until": None})

    def only_cutting(self) -> Self:
        return self.model_validate(self.model_dump(include={"within", "above", "below"}))

    def only_choosing(self) -> Self:
        """What the page's own filter can say."""
        return self.model_validate(self.model_dump(include={"since", "until", "area", "attributes"}))

    def narrowed(self, other: "TrackFilter") -> Self:
        """With what another filter chooses too."""
        attributes = self.attributes | {
            name: [each for each in values if each in self.attributes.get(name, values)]
            for name, values in other.attributes.items()
        }
        if not all(attributes.values()) or len({self.area, other.area} - {None}) > 1:
            raise InputError("This run's filter and the page's do not go together. Untick one of them.")
        return self.model_validate(
            self.stored()
            | {
                "since": max(filter(None, (self.since, other.since)), default=None),
                "until": min(filter(None, (self.until, other.until)), default=None),
                "area": self.area or other.area,
                "attributes": attributes,
            }
        )

    def clip_in(self, dataset_id: UUID) -> Clip:
        if not self.area_name:
            return self.clip()
        if (area := Area.objects.filter(dataset=dataset_id, name=self.area_name).first()) is None:
            raise InputError(
                f"There is no area named {self.area_name}. Save one, or give a circle as LAT,LON,RADIUS."
            )
        return self.clip(area.shape)

    def period(self) -> Q:
        lookups = {"ended_at__gte": self.since, "started_at__lte": self.until}
        return Q(**{lookup: time for lookup, time in lookups.items() if time})

    def having_attributes(self) -> Q:
        return Q(
            *(
                Q(*(Q(attributes__contains={name: value}) for value in values), _connector=Q.OR)
                for name, values in self.attributes.items()
            )
        )

    def applied(self, tracks: TrackQuerySet) -> TrackQuerySet:
        """Those of some whole tracks that pass, apart from any window."""
        tracks = tracks.filter(self.period(), self.having_attributes())
        return tracks.filter(passing_through(tracks, copies_of(box_of(self.area)))) if self.area else tracks

    def __str__(self) -> str:
        parts = [
            self.within and f"within {self.within}",
            self.above is not None and f"above {distance_to_edit(self.above)}",
            self.below is not None and f"below {distance_to_edit(self.below)}",
            self.since and f"from {localtime(self.since):%Y-%m-%d %H:%M}",
            self.until and f"until {localtime(self.until):%Y-%m-%d %H:%M}",
            self.last_days and f"last {self.last_days:g} day{'s' * (self.last_days != 1)}",
            self.area and "within {:.3f}, {:.3f} to {:.3f}, {:.3f}".format(*self.area),
            *(f"{name} is {' or '.join(values)}" for name, values in self.attributes.items()),
        ]
        return "; ".join(part for part in parts if part)
