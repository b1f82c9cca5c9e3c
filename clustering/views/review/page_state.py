"""The review page's state, parsed from its URL, and the tracks of a run that it selects."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import shapely
from django.core.exceptions import BadRequest
from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.db.models.lookups import IContains
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from clustering.models import Membership, Run, User
from clustering.models.filters import Coordinate, Text, TrackFilter, crossing

OUTLIERS = 0


def _split(text: str) -> list[str]:
    return text.split(",")


def _pairs(text: str) -> list[tuple[str, str]]:
    return list(zip(_split(text)[::2], _split(text)[1::2], strict=True))


Count = Annotated[int, Field(ge=0, lt=2**31)]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], BeforeValidator(_pairs), Field(min_length=3)]
Sort = Annotated[str, Field(pattern="^-?(object|start|length|firmness)$")]


class PageState(BaseModel):
    filter: TrackFilter
    view: Literal["queue", "history", "changes", "export"] | None = None
    # A cluster's number, or OUTLIERS for the outliers.
    cluster: Count | None = None
    hide: Annotated[list[Count], BeforeValidator(_split)] = []
    track: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    # Polygons drawn on the map and on the feature plot, and the part of the map that is in view.
    lasso: Ring | None = None
    region: Ring | None = None
    within: Ring | None = None
    q: Text = ""
    sort: Sort = "firmness"
    page: Count = 1
    # The place in the queue.
    at: Count = 0

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        given: dict[str, Any] = {name: value for name, value in query.items() if value}
        pairs = list(zip(query.getlist("attribute"), query.getlist("value"), strict=False))
        track_filter = {name: given.get(name) for name in ("since", "until")} | {
            "area": _split(given["area"]) if "area" in given else None,
            "attributes": TrackFilter.grouped(pairs),
        }
        try:
            return cls.model_validate(given | {"filter": track_filter})
        except ValidationError as error:
            raise BadRequest(str(error)) from None

    @property
    def is_selection(self) -> bool:
        return bool(self.lasso or self.region)

    def filtered(self, run: Run) -> QuerySet[Membership]:
        return run.memberships.filter(self.filter.condition("track__"))

    def selected(self, run: Run) -> QuerySet[Membership]:
        """The tracks in the lasso, or else in the opened cluster. A lasso catches nothing that is hidden."""
        members = self.filtered(run)
        if self.lasso:
            members = members.filter(crossing(self.lasso, "track__line"))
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
            queue = run.doubts().filter(self.filter.condition("track__"))
            return queue[self.at : self.at + 1].first() or queue.last()
        return None


def finished_run(user: User, key: UUID) -> Run:
    runs = Run.visible_to(user).exclude(published_at=None)
    return get_object_or_404(runs.select_related("series__dataset__project"), pk=key)


def _in_region(run: Run, ring: Sequence[tuple[float, float]]) -> list[int]:
    insight = run.insights.filter(track=None).first()
    if not (layout := insight.arrays if insight else {}):
        return []
    inside = shapely.contains_xy(shapely.Polygon(ring), layout["places"])
    return list(layout["track_ids"][inside].tolist())
