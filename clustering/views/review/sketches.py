"""Small drawings of tracks: the cards' thumbnails, and the gallery of aligned figures."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.engine.analysis.figures import figure_of, laid_onto
from clustering.models import Run, RunCluster, Track
from clustering.tracks.arrays import Array
from clustering.views.base import SignedInRequest
from clustering.views.review.page_state import OUTLIERS, PageState, finished_run
from clustering.views.review.profiles import speed_profiles

MOST_FIGURES = 200
FIGURES_IN_A_ROW = 12


class Sketch(NamedTuple):
    """SVG points in a box of 100 × 100, and the x and y of the line's start."""

    points: str
    x: int
    y: int


def sketch(figure: Array) -> Sketch:
    points = np.column_stack([figure.real, -figure.imag])
    low, high = points.min(axis=0), points.max(axis=0)
    fitted = np.round(50 + 80 * (points - (low + high) / 2) / max((high - low).max(), 1e-9), 1)
    return Sketch(" ".join(f"{x:g},{y:g}" for x, y in fitted.tolist()), *map(round, fitted[0].tolist()))


def thumbnails(run: Run, summaries: Sequence[RunCluster]) -> Mapping[int | None, Sketch]:
    """Each representative's path or, where the run is about behaviour, its speed from start to end."""
    keys = [each.representative_id for each in summaries if each.representative_id]
    if run.series.by != "behaviour":
        return {key: sketch(figure) for key, (figure, _) in _figures(keys).items()}
    speeds = np.nan_to_num(speed_profiles(Track.objects.in_order(keys)))
    return {
        key: sketch(np.linspace(0, 1, len(speed)) + 0.7j * speed / max(speed.max(), 1e-9))
        for key, speed in zip(keys, speeds, strict=True)
    }


@gzip_page
@require_safe
def gallery(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """A sample of each cluster's figures, or many of the opened one's, turned to lie like its representative."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    summaries = run.shown_clusters()
    is_narrowed = page_state.is_selection or page_state.cluster is not None
    members = page_state.listed(run) if is_narrowed else page_state.filtered(run)
    if page_state.cluster in (None, OUTLIERS):
        summaries = [each for each in summaries if each.cluster.number not in page_state.hide]
    else:
        summaries = [each for each in summaries if each.cluster.number == page_state.cluster]
    limit = MOST_FIGURES if len(summaries) == 1 else FIGURES_IN_A_ROW
    models = {each.cluster_id: each.representative_id for each in summaries if each.representative_id}
    representatives = list(models.values())
    leading = set(members.filter(track__in=representatives).values_list("track", flat=True))
    others = members.filter(cluster=OuterRef("cluster"), outlier=page_state.cluster == OUTLIERS).exclude(
        track__in=leading
    )
    sample = others.order_by("sample_key").values("track")[:limit]
    samples = dict(run.found.annotate(tracks=ArraySubquery(sample)).values_list("cluster", "tracks"))
    wanted = [*representatives, *(key for each in summaries for key in samples[each.cluster.pk])]
    # The track under review starts every row, for comparison with each cluster. Its own cluster's row is first.
    judged = [member] if page_state.view == "queue" and (member := page_state.opened(run)) else []
    figures = _figures([*wanted, *(member.track_id for member in judged)])
    settings, rows = run.engine_settings, []
    for each in sorted(
        summaries, key=lambda each: [member.cluster_id != each.cluster.pk for member in judged]
    ):
        model = figures[models[each.cluster_id]][0]
        keys = [*(leading & {models[each.cluster_id]}), *samples[each.cluster.pk]]
        shown = list(dict.fromkeys([*(member.track_id for member in judged), *keys]))[:limit]
        drawn = [(key, figures[key][1], sketch(laid_onto(figures[key][0], model, settings))) for key in shown]
        rows += [(each, drawn)] if keys else []
    return render(request, "review/gallery.html", {"rows": rows, "judged": judged})


def _figures(keys: Collection[int]) -> dict[int, tuple[Array, str]]:
    rows = Track.objects.filter(pk__in=keys).values_list("pk", AsWKB("line"), "object_id")
    return {
        key: (figure_of(shapely.get_coordinates(shapely.from_wkb(bytes(line)))), name)
        for key, line, name in rows
    }
