"""A run's figures, counts and events."""

from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import BaseModel, create_model

from clustering.actions.events import judge_event
from clustering.api.schemas import TokenRequest
from clustering.engine.events.kinds import Kind
from clustering.engine.traffic.crossings import Gate
from clustering.engine.traffic.periods import Days, Period
from clustering.formats.writers.result_rows import SummaryRow
from clustering.models import Event, Run
from clustering.models.filters import TrackFilter
from clustering.services.traffic.counts import compare_in, count_crossings, trips_between
from clustering.services.traffic.figures import summary_of
from clustering.units import METRIC

router = Router()

_COLUMNS: dict[str, Any] = SummaryRow.__annotations__
SummaryOut = create_model("SummaryOut", **_COLUMNS)


class PairOut(Schema):
    origin: str
    destination: str
    tracks: int


class CrossingsOut(Schema):
    directions: tuple[str, str] = Field(description="To the left of the line, and to its right.")
    counts: dict[int, tuple[int, int]] = Field(description="By cluster number, with 0 for the outliers.")


class DifferenceOut(Schema):
    cluster: int
    first: float = Field(description="Trips a day.")
    second: float
    difference: float
    chance: float = Field(description="Of so large a difference, if nothing changed.")
    beyond_chance: bool


class ComparisonOut(Schema):
    days: tuple[float, float] = Field(description="Those of each period that the tracks cover.")
    differences: list[DifferenceOut]


class EventOut(Schema):
    id: UUID
    track_id: int
    object_id: str
    cluster: int
    kind: Kind
    start: datetime | None
    end: datetime | None
    score: float
    lat: float
    lon: float
    description: str
    verdict: Literal["confirmed", "dismissed", ""]

    @staticmethod
    def resolve_description(event: Event) -> str:
        return event.sentence(METRIC, UTC)


class VerdictIn(BaseModel, extra="forbid"):
    verdict: Literal["confirmed", "dismissed", ""]


def _finished(request: TokenRequest, run_id: UUID) -> Run:
    (run := Run.fetch(request.user, run_id)).require_result()
    return run


@router.get("/runs/{uuid:run_id}/summary", response=list[SummaryOut])  # type: ignore[valid-type]
@paginate
def list_figures(request: TokenRequest, run_id: UUID) -> list[dict[str, Any]]:
    return [row._asdict() for row in summary_of(_finished(request, run_id))]


@router.get("/runs/{uuid:run_id}/origin-destination", response=list[PairOut])
@paginate
def list_pairs(request: TokenRequest, run_id: UUID) -> list[dict[str, Any]]:
    pairs = trips_between(_finished(request, run_id)).most_common()
    return [
        {"origin": origin, "destination": destination, "tracks": count}
        for (origin, destination), count in pairs
    ]


@router.get("/runs/{uuid:run_id}/crossings", response=CrossingsOut)
def get_crossings(request: TokenRequest, run_id: UUID, line: str = "") -> Any:
    """`line` is LON,LAT,LON,LAT."""
    run = _finished(request, run_id)
    return count_crossings(run, Gate.parse(line.split(",")), TrackFilter())._asdict()


@router.get("/runs/{uuid:run_id}/periods", response=ComparisonOut)
def compare(
    request: TokenRequest,
    run_id: UUID,
    first_since: datetime | None = None,
    first_until: datetime | None = None,
    first_days: Days = "all",
    second_since: datetime | None = None,
    second_until: datetime | None = None,
    second_days: Days = "all",
) -> Any:
    """Days, and times without a zone, are those of the dataset's time zone."""
    run = _finished(request, run_id)
    periods = Period(first_since, first_until, first_days), Period(second_since, second_until, second_days)
    return compare_in(run, *periods, TrackFilter())._asdict()


@router.get("/runs/{uuid:run_id}/events", response=list[EventOut])
@paginate
def list_events(
    request: TokenRequest,
    run_id: UUID,
    kind: Kind | None = None,
    verdict: Literal["open", "confirmed", "dismissed", "any"] = "any",
) -> QuerySet[Any]:
    """The oddest first."""
    return _finished(request, run_id).events.matching(kind, verdict).described().defer("stretch")


@router.patch("/events/{uuid:event_id}", response=EventOut)
def judge(request: TokenRequest, event_id: UUID, body: VerdictIn) -> Any:
    judge_event(request.user, Event.fetch(request.user, event_id), body.verdict)
    return Event.objects.described().get(pk=event_id)
