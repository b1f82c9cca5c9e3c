"""A run's traffic over time, and its tracks as they moved.

Times here are seconds since 1970 on the dataset's wall clock, so the page needs no zone to show or send them.
"""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

import numpy as np
from django.core.exceptions import BadRequest
from django.db.models import Count, F, FloatField, Func, Max, Min, QuerySet
from django.db.models.functions import Floor, Trunc
from django.http import JsonResponse
from django.utils import timezone
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from pydantic import BaseModel, Field, ValidationError

from clustering.models import Membership, Run, Track
from clustering.storage.bulk_rows import binary_rows
from clustering.tracks.arrays import DAY_S, Array
from clustering.views.base import SignedInRequest
from clustering.views.map_traces import typed_array
from clustering.views.review.maps import styles_of
from clustering.views.review.page_state import PageState, finished_run

MOST_BARS = 200
STEPS_S = [60 * minutes for minutes in (1, 5, 15, 30, 60, 180, 360, 720)]
TYPICAL_OF = 200
MOST_PLAYED, PLAYED_POINTS = 800, 64


class Window(BaseModel):
    """The stretch of time to play."""

    # Within the years that a datetime can have.
    start: Annotated[float, Field(gt=-6e10, lt=2e11)]
    seconds: Annotated[float, Field(gt=0, lt=1e10)]


def _on_the_wall(time: datetime) -> float:
    return timezone.localtime(time).replace(tzinfo=UTC).timestamp()


def _in_view(run: Run, page_state: PageState) -> QuerySet[Membership]:
    if page_state.is_narrowed:
        return page_state.selected(run)
    return page_state.filtered(run).filter(page_state.unhidden(run))


@require_safe
def timeline(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """How many of the opened tracks, or else of those on the map, began in each step of the run's whole span."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    span = run.memberships.aggregate(first=Min("track__started_at"), last=Max("track__ended_at"))
    if span["first"] is None:
        return JsonResponse({"counts": []})
    first, last = _on_the_wall(span["first"]), _on_the_wall(span["last"])
    least = (last - first) / MOST_BARS
    step = next((each for each in STEPS_S if each >= least), DAY_S * np.ceil(least / DAY_S))
    start = first // step * step
    size = max(int((last - start) // step), 0) + 1
    minute = Trunc("track__started_at", "minute")
    seconds = Func(minute, template="date_part('epoch', %(expressions)s)", output_field=FloatField())
    bars = (
        _in_view(run, page_state).exclude(track__started_at=None).values_list(Floor((seconds - start) / step))
    )
    rows = np.array(binary_rows(bars.annotate(Count("pk"))), int).reshape(-1, 2)
    counts = np.bincount(rows[:, 0].clip(0, size - 1), rows[:, 1], size).astype(int).tolist()
    some = run.memberships.exclude(track__started_at=None).order_by("sample_key")[:TYPICAL_OF]
    durations = some.values_list(F("track__ended_at") - F("track__started_at"), flat=True)
    return JsonResponse(
        {
            "start": start,
            "step": step,
            "counts": counts,
            "typical": max(float(np.median([each.total_seconds() for each in durations])), 1),
            "zone": timezone.get_current_timezone_name(),
        }
    )


@gzip_page
@require_safe
def movements(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """The tracks under way in a window, each at even steps of time, and when the next one after it begins."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    try:
        window = Window.model_validate(request.GET.dict())
    except ValidationError as error:
        raise BadRequest(str(error)) from None
    since = timezone.make_aware(datetime(1970, 1, 1) + timedelta(seconds=window.start))
    until, members = since + timedelta(seconds=window.seconds), _in_view(run, page_state)
    during = members.filter(track__ended_at__gte=since, track__started_at__lte=until).order_by("sample_key")
    rows = binary_rows(during.values_list("track", "cluster", "outlier")[: MOST_PLAYED + 1])
    tracks, styles = Track.objects.in_order([row[0] for row in rows[:MOST_PLAYED]]), styles_of(run)
    offset = window.start - since.timestamp()
    played: list[dict[str, Any]] = [
        {"colour": styles[None if outlier else cluster]["colour"]} | _moving(tracks[i], offset)
        for i, (_, cluster, outlier) in enumerate(rows[:MOST_PLAYED])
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
