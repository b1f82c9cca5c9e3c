"""A run's traffic over time, and its tracks as they moved.

Times here are seconds since 1970 on the dataset's wall clock, so the page needs no zone to show or send them.
"""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

import numpy as np
from django.core.exceptions import BadRequest
from django.db.models import Count, FloatField, Func, Max, Min, QuerySet
from django.db.models.functions import Floor, Trunc
from django.http import JsonResponse
from django.utils import timezone
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from pydantic import BaseModel, Field, ValidationError

from clustering.models import Membership, Run, Track
from clustering.models.filters import TrackFilter
from clustering.storage.bulk_rows import binary_rows
from clustering.tracks.arrays import DAY_S, Array
from clustering.views.base import SignedInRequest
from clustering.views.map_traces import typed_array
from clustering.views.review.maps import styles_of
from clustering.views.review.page_state import PageState, finished_run

# Within the years that a datetime can have.
EARLIEST, LATEST = -6e10, 2e11
MOST_BARS = 200
STEPS_S = [60 * minutes for minutes in (1, 5, 15, 30, 60, 180, 360, 720)]
SAMPLE = 200
# At most this share of the tracks is left off each end.
STRAYS = 0.03
# The timeline zooms in on a period under this part of it, with so many times its length on each side.
ZOOM_BELOW, SURROUNDINGS = 40, 5
MOST_PLAYED, PLAYED_POINTS = 800, 64


class Window(BaseModel):
    """The stretch of time to play."""

    start: Annotated[float, Field(gt=EARLIEST, lt=LATEST)]
    seconds: Annotated[float, Field(gt=0, lt=1e10)]


def _on_the_wall(time: datetime) -> float:
    return timezone.localtime(time).replace(tzinfo=UTC).timestamp()


def _from_the_wall(seconds: float) -> datetime:
    return timezone.make_aware(datetime(1970, 1, 1) + timedelta(seconds=min(max(seconds, EARLIEST), LATEST)))


def _in_view(run: Run, page_state: PageState) -> QuerySet[Membership]:
    if page_state.is_narrowed:
        return page_state.selected(run)
    return page_state.filtered(run).filter(page_state.unhidden(run))


@require_safe
def timeline(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """How many of the opened tracks, or else of those on the map, began in each step, whatever the period."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    timed = run.memberships.exclude(track__started_at=None)
    some = timed.order_by("sample_key").values_list("track__started_at", "track__ended_at")[:SAMPLE]
    if not len(sample := np.array([[*map(_on_the_wall, filter(None, each))] for each in some])):
        return JsonResponse({"counts": []})
    first, last = _span(timed, sample, page_state.filter)
    least = (last - first) / MOST_BARS
    step = next((each for each in STEPS_S if each >= least), DAY_S * np.ceil(least / DAY_S))
    start = first // step * step
    size = max(int((last - start) // step), 0) + 1
    whenever = page_state.filter.model_copy(update={"since": None, "until": None})
    members = _in_view(run, page_state.model_copy(update={"filter": whenever})).exclude(
        track__started_at=None
    )
    minute = Trunc("track__started_at", "minute")
    seconds = Func(minute, template="date_part('epoch', %(expressions)s)", output_field=FloatField())
    rows = binary_rows(members.values_list(Floor((seconds - start) / step)).annotate(Count("pk")))
    bars, counts = np.array(rows, int).reshape(-1, 2).T
    is_shown = (bars >= 0) & (bars < size)
    return JsonResponse(
        {
            "start": start,
            "step": step,
            "counts": np.bincount(bars[is_shown], counts[is_shown], size).astype(int).tolist(),
            "elsewhen": int(counts[~is_shown].sum()),
            "typical": max(float(np.median(np.diff(sample))), 1),
        }
    )


def _span(timed: QuerySet[Membership], sample: Array, shown: TrackFilter) -> tuple[float, float]:
    """That of the tracks, less any strays far from the rest. A period too short to see has its surroundings instead."""
    early, late = (
        np.quantile(sample[:, 0], STRAYS, method="lower"),
        np.quantile(sample[:, 1], 1 - STRAYS, method="higher"),
    )
    # The day allows for a clock that was put back.
    margin = late - early + DAY_S
    reach = [_from_the_wall(each) for each in (early - margin, late + margin)]
    near = timed.filter(track__started_at__range=reach)
    edges = near.aggregate(first=Min("track__started_at"), last=Max("track__ended_at"))
    first, last = map(_on_the_wall, edges.values())
    if shown.since and shown.until:
        since, until = _on_the_wall(shown.since), _on_the_wall(shown.until)
        if until - since < (last - first) / ZOOM_BELOW or until < first or since > last:
            return since - SURROUNDINGS * (until - since), until + SURROUNDINGS * (until - since)
    return first, last


@gzip_page
@require_safe
def movements(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """The tracks under way in a window, each at even steps of time, and when the next one after it begins."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    try:
        window = Window.model_validate(request.GET.dict())
    except ValidationError as error:
        raise BadRequest(str(error)) from None
    since = _from_the_wall(window.start)
    until, members = since + timedelta(seconds=window.seconds), _in_view(run, page_state)
    during = members.filter(track__ended_at__gte=since, track__started_at__lte=until)
    # Asked to sort them, PostgreSQL would look up every track of the run in that order.
    rows = sorted(binary_rows(during.values_list("sample_key", "track", "cluster", "outlier")))
    tracks, styles = Track.objects.in_order([row[1] for row in rows[:MOST_PLAYED]]), styles_of(run)
    offset = window.start - since.timestamp()
    played: list[dict[str, Any]] = [
        {"colour": styles[None if outlier else cluster]["colour"]} | _moving(tracks[i], offset)
        for i, (*_, cluster, outlier) in enumerate(rows[:MOST_PLAYED])
    ]
    following = members.filter(track__started_at__gt=until).aggregate(at=Min("track__started_at"))["at"]
    return JsonResponse(
        {
            "tracks": played,
            "is_sample": len(rows) > MOST_PLAYED,
            "next": following and _on_the_wall(following),
        }
    )


def _moving(samples: Array, offset: float) -> dict[str, Any]:
    times = np.linspace(samples["time"][0], samples["time"][-1], PLAYED_POINTS)
    return {
        "start": times[0] + offset,
        "end": times[-1] + offset,
        "lon": typed_array(np.interp(times, samples["time"], np.unwrap(samples["lon"], period=360))),
        "lat": typed_array(np.interp(times, samples["time"], samples["lat"])),
    }
