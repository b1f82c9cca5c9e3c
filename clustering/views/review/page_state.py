"""The review page's state, parsed from its URL."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from clustering.engine.events.kinds import Kind
from clustering.engine.traffic.periods import Period
from clustering.models import Run, User
from clustering.models.filters import Coordinate, TrackFilter
from clustering.tracks.scope import Text

OUTLIERS = 0
CARDS = 50
# Each period's days, unless the address gives others.
PERIODS = {"first": "weekdays", "second": "weekend"}


def _local_time(text: str | None) -> datetime | None:
    """One that names no zone is in the dataset's."""
    try:
        time = TypeAdapter(datetime).validate_python(text) if text else None
    except ValidationError as error:
        raise BadRequest(str(error)) from None
    if time and time.year in (datetime.min.year, datetime.max.year):
        raise BadRequest("The year must be from 2 to 9998.")
    return timezone.make_aware(time) if time and timezone.is_naive(time) else time


def _split(text: str) -> list[str]:
    return text.split(",")


def _pairs(text: str) -> list[tuple[str, str]]:
    return list(zip(_split(text)[::2], _split(text)[1::2], strict=True))


Count = Annotated[int, Field(ge=0, lt=2**31)]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], BeforeValidator(_pairs), Field(min_length=3)]
TrackKey = Annotated[int, Field(ge=0, lt=2**63)]
Numbers = Annotated[list[Count], BeforeValidator(_split)]
Sort = Annotated[str, Field(pattern="^-?(object|start|length|firmness)$")]


class PageState(BaseModel):
    filter: TrackFilter
    view: (
        Literal[
            "queue", "history", "changes", "export", "events", "table", "matrix", "line", "periods", "data"
        ]
        | None
    ) = None
    # A cluster's number, or OUTLIERS for the outliers.
    cluster: Count | None = None
    # An object's key.
    object: Text | None = None
    place: UUID | None = None
    # The clusters that the map leaves out, and those that it shows alone.
    hide: Numbers = []
    only: Numbers = []
    # The list of clusters: what is searched for in it, its order, its groups, and how many it shows.
    find: Text = ""
    rank: Literal["traffic", "name", "number", "unapproved"] = "traffic"
    group: Literal["origin", "destination", "family"] | None = None
    cards: Count = CARDS
    track: TrackKey | None = None
    # Polygons drawn on the map and on the feature plot, and the part of the map that is in view.
    lasso: Ring | None = None
    region: Ring | None = None
    viewport: Ring | None = None
    q: Text = ""
    sort: Sort = "firmness"
    page: Count = 1
    # The place in the queue, and the track that was there when it came on screen.
    at: Count = 0
    turn: TrackKey | None = None
    # Of the table of clusters.
    order: Annotated[
        str, Field(pattern="^-?(cluster_name|tracks|per_day|objects|length_m|width_m|duration_s)$")
    ] = "-tracks"
    # The line to count across.
    gate: Text = ""
    periods: tuple[Period, Period]
    kind: Kind | None = None
    verdict: Literal["open", "confirmed", "dismissed"] | None = None

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        given: dict[str, Any] = {name: value for name, value in query.items() if value}
        pairs = list(zip(query.getlist("attribute"), query.getlist("value"), strict=False))
        track_filter = {name: _local_time(given.get(name)) for name in ("since", "until")} | {
            "area": _split(given["area"]) if "area" in given else None,
            "attributes": TrackFilter.grouped(pairs),
        }
        periods = [
            (
                *(_local_time(given.get(f"{name}_{edge}")) for edge in ("since", "until")),
                given.get(f"{name}_days", days),
            )
            for name, days in PERIODS.items()
        ]
        try:
            return cls.model_validate(given | {"filter": track_filter, "periods": periods})
        except ValidationError as error:
            raise BadRequest(str(error)) from None

    @property
    def is_selection(self) -> bool:
        return bool(self.lasso or self.region)

    @property
    def is_narrowed(self) -> bool:
        """Whether it selects some of the tracks."""
        return self.is_selection or any(each is not None for each in (self.cluster, self.object, self.place))

    def hides(self, number: int) -> bool:
        return number not in self.only if self.only else number in self.hide

    @property
    def named_periods(self) -> list[tuple[str, Period]]:
        return list(zip(PERIODS, self.periods, strict=True))


def finished_run(user: User, key: UUID) -> Run:
    """Also sets the zone for the rest of the request."""
    runs = Run.visible_to(user).exclude(published_at=None)
    run = get_object_or_404(runs.select_related("series__dataset__project"), pk=key)
    timezone.activate(run.series.dataset.zone)
    return run
