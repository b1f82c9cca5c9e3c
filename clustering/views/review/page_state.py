"""The review page's state, parsed from its URL, and the tracks of a run that it selects."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import shapely
from django.core.exceptions import BadRequest
from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.db.models.lookups import IContains
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from clustering.engine.events.kinds import Kind
from clustering.engine.traffic.periods import Period
from clustering.models import Membership, Run, User
from clustering.models.events import EventQuerySet
from clustering.models.filters import Coordinate, TrackFilter
from clustering.models.line_queries import drawn_across
from clustering.tracks.scope import Text

OUTLIERS = 0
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
Sort = Annotated[str, Field(pattern="^-?(object|start|length|firmness)$")]


class PageState(BaseModel):
    filter: TrackFilter
    view: (
        Literal["queue", "history", "changes", "export", "events", "table", "matrix", "line", "periods"]
        | None
    ) = None
    # A cluster's number, or OUTLIERS for the outliers.
    cluster: Count | None = None
    hide: Annotated[list[Count], BeforeValidator(_split)] = []
    track: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    # Polygons drawn on the map and on the feature plot, and the part of the map that is in view.
    lasso: Ring | None = None
    region: Ring | None = None
    viewport: Ring | None = None
    q: Text = ""
    sort: Sort = "firmness"
    page: Count = 1
    # The place in the queue.
    at: Count = 0
    # Of the table of clusters.
    order: Annotated[
        str, Field(pattern="^-?(cluster_name|tracks|per_day|objects|length_m|width_m|duration_s)$")
    ] = "-tracks"
    # The line to count across.
    gate: Text = ""
    periods: tuple[Period, Period]
    kind: Kind | None = None
    verdict: Literal["open", "confirmed", "dismissed"] | None = None

    _passes: Q | None = None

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
    def named_periods(self) -> list[tuple[str, Period]]:
        return list(zip(PERIODS, self.periods, strict=True))

    def passes(self, run: Run) -> Q:
        """The filter, for anything that has a track. It is worked out once, as an area takes a query."""
        if self._passes is None:
            self._passes = self.filter.condition(run.series.dataset_id, "track__")
        return self._passes

    def filtered(self, run: Run) -> QuerySet[Membership]:
        return run.memberships.filter(self.passes(run))

    def events(self, run: Run) -> EventQuerySet:
        return run.events.filter(self.passes(run)).matching(self.kind, self.verdict)

    def selected(self, run: Run) -> QuerySet[Membership]:
        """The tracks in the lasso, or else in the opened cluster. A lasso catches nothing that is hidden."""
        members = self.filtered(run)
        if self.lasso:
            members = members.filter(drawn_across(self.lasso, "track__line"))
        elif self.region and (caught := _in_region(run, self.region)):
            members = members.filter(track__in=caught)
        elif self.region or self.cluster is None:
            # Unlike `none()`, this has SQL for other queries to build on.
            return members.filter(cluster=None)
        elif self.cluster == OUTLIERS:
            return members.filter(outlier=True)
        else:
            return members.filter(
                cluster=run.series.clusters.filter(number=self.cluster).first(), outlier=False
            )
        hidden = Q(outlier=False, cluster__in=run.series.clusters.filter(number__in=self.hide))
        return members.exclude(hidden | Q(outlier=True) if OUTLIERS in self.hide else hidden)

    def listed(self, run: Run) -> QuerySet[Membership]:
        return self.selected(run).filter(self.search())

    def search(self) -> Q:
        """Memberships whose track's id or attributes have the text that was searched for."""
        if not self.q:
            return Q()
        values = Func(F("track__attributes"), Value("$.*"), function="jsonb_path_query_array")
        return Q(track__object_id__icontains=self.q) | Q(IContains(Cast(values, TextField()), self.q))

    def opened(self, run: Run) -> Membership | None:
        """The track that is open, or else the one whose turn it is in the queue."""
        if self.track is not None:
            return run.memberships.filter(track=self.track).first()
        if self.view == "queue":
            queue = run.doubts().filter(self.passes(run))
            return queue[self.at : self.at + 1].first() or queue.last()
        return None


def finished_run(user: User, key: UUID) -> Run:
    """Also sets the zone for the rest of the request."""
    runs = Run.visible_to(user).exclude(published_at=None)
    run = get_object_or_404(runs.select_related("series__dataset__project"), pk=key)
    timezone.activate(run.series.dataset.zone)
    return run


def _in_region(run: Run, ring: Sequence[tuple[float, float]]) -> list[int]:
    insight = run.insights.filter(track=None).first()
    if not (layout := insight.arrays if insight else {}):
        return []
    inside = shapely.contains_xy(shapely.Polygon(ring), layout["places"])
    return list(layout["track_ids"][inside].tolist())
