"""A run's traffic over time, and its tracks as they moved.

Times here are seconds since 1970 on the dataset's wall clock, so the page needs no zone to show or send them.
"""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

import numpy as np
from django.core.exceptions import BadRequest
from django.http import JsonResponse
from django.utils import timezone
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from pydantic import BaseModel, Field, ValidationError

from clustering.models import Track
from clustering.models.filters import TrackFilter
from clustering.tracks.arrays import DAY_S, Array, as_datetime
from clustering.tracks.wall_clock import EARLIEST, LATEST, on_the_wall
from clustering.views.base import SignedInRequest
from clustering.views.map_traces import typed_array
from clustering.views.review.maps import styles_of
from clustering.views.review.page_state import PageState, finished_run
from clustering.views.review.selection import Selection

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


@require_safe
def timeline(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """How many of the opened tracks, or else of those on the map, began in each step, whatever the period."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    selection = Selection(run, page_state.model_copy(update={"filter": page_state.filter.whenever()}))
    starts, ends = (np.array(selection.members.extents[edge]) for edge in ("start", "end"))
    if not len(sample := np.flatnonzero(is_timed := ~np.isnan(starts))[:SAMPLE]):
        return JsonResponse({"counts": []})
    first, last = _span(starts, ends, sample, page_state.filter)
    least = (last - first) / MOST_BARS
    step = next((each for each in STEPS_S if each >= least), DAY_S * np.ceil(least / DAY_S))
    start = first // step * step
    size = max(int((last - start) // step), 0) + 1
    bars = np.floor(
        (on_the_wall(starts[selection.in_view & is_timed], run.series.dataset.zone) - start) / step
    )
    is_shown = (bars >= 0) & (bars < size)
    return JsonResponse(
        {
            "start": start,
            "step": step,
            "counts": np.bincount(bars[is_shown].astype(int), minlength=size).tolist(),
            "elsewhen": int(np.count_nonzero(~is_shown)),
            "typical": max(float(np.median(ends[sample] - starts[sample])), 1),
        }
    )


def _span(starts: Array, ends: Array, sample: Array, shown: TrackFilter) -> tuple[float, float]:
    """That of the tracks, less any strays far from the rest. A period too short to see has its surroundings instead."""
    early, late = (
        np.quantile(starts[sample], STRAYS, method="lower"),
        np.quantile(ends[sample], 1 - STRAYS, method="higher"),
    )
    margin = late - early + DAY_S
    is_near = (starts >= early - margin) & (starts <= late + margin)
    edges = np.array([starts[is_near].min(), ends[is_near].max()])
    first, last = on_the_wall(edges, timezone.get_current_timezone()).tolist()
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
    selection, begin = Selection(run, page_state), since.timestamp()
    members, is_later = selection.members, selection.members.starts > begin + window.seconds
    rows = np.flatnonzero(selection.in_view & (members.extents["end"] >= begin) & ~is_later)
    some, colours = (
        members.take(rows[:MOST_PLAYED]),
        {int(each["key"]): each["colour"] for each in styles_of(run).values()},
    )
    tracks = Track.objects.in_order(some.track_ids.tolist())
    played: list[dict[str, Any]] = [
        {"colour": colours[number]} | _moving(tracks[i], window.start - begin)
        for i, number in enumerate(some.counted.tolist())
    ]
    following = as_datetime(np.fmin.reduce(members.starts[selection.in_view & is_later], initial=np.nan))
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
