"""What the map and the feature plot draw."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any
from uuid import UUID

import numpy as np
from django.conf import settings
from django.contrib.gis.db.models.functions import AsWKB
from django.db.models import F, QuerySet
from django.http import JsonResponse
from django.templatetags.static import static
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.errors import InputError
from clustering.models import Cluster, Event, Place, Run, RunCluster, Track
from clustering.models.line_queries import copies_of, drawn_across, lasso_of
from clustering.palette import OUTLIER_COLOUR
from clustering.services.insights.asking import ask
from clustering.services.totals import totals_of
from clustering.services.traffic.figures import figures_of
from clustering.storage.bulk_rows import binary_rows, is_any_of, keys_of
from clustering.tracks.arrays import Array, rows_of
from clustering.tracks.regions import rings_of
from clustering.views.base import SignedInRequest
from clustering.views.local_time import shown_dataset
from clustering.views.map_traces import UNCLUSTERED, routes_response
from clustering.views.review.changes import changed_members
from clustering.views.review.page_state import OUTLIERS, PageState, finished_run
from clustering.views.review.selection import Selection
from clustering.views.review.traffic import comparison_of

MOST_ROUTES = 2000
MOST_HIGHLIGHTED = 500
MOST_POINTS = 5000
STYLED = ("id", "number", "name", "colour")

Rows = list[tuple[Any, ...]]


def basemap() -> dict[str, str]:
    return {
        "tiles": settings.MAP_TILES,
        "credit": settings.MAP_TILES_CREDIT,
        "land": static("world-atlas/land-10m.json"),
    }


@require_safe
def dataset_routes(request: SignedInRequest, dataset_id: UUID) -> JsonResponse:
    dataset, page_state = shown_dataset(request.user, dataset_id), PageState.parse(request.GET)
    tracks = page_state.filter.applied(dataset.tracks.current())
    if page_state.viewport:
        tracks = tracks.filter(drawn_across(copies_of(lasso_of(page_state.viewport))))
    # A fingerprint is a hash, so ordering by it gives a stable random sample.
    sample = Track.objects.filter(pk__in=tracks.order_by("fingerprint").values("pk")[: MOST_ROUTES + 1])
    rows = binary_rows(sample.order_by("fingerprint").values_list(AsWKB("line"), "pk", "object_id"))
    rows, total = _sampled(rows, page_state, lambda: totals_of(dataset).tracks)
    lines, labels = [(None, row[0]) for row in rows], [row[1:] for row in rows]
    return routes_response({None: UNCLUSTERED}, lines, len(rows), total, labels)


@require_safe
def run_routes(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    selection, shown = Selection(run, page_state), run.found.filter(size__gt=F("outliers"))
    bold = selection.keys(selection.filtered & selection.members.has(keys_of(shown, "representative")))
    rows, total = _sampled(_lines(run, selection.on_the_map(MOST_ROUTES + 1)), page_state, run.size)
    representatives, trips = _lines(run, bold), None
    if page_state.filter.stored():
        # A cluster is as heavy as what passes, and another of its tracks stands in for a representative that does not.
        typical = [row for row in rows if not row[-1]]
        representatives = [*{row[3]: row for row in typical + representatives}.values()]
        trips = Counter(row[3] for row in typical)
    return _drawn(
        run,
        {"routes": rows, "representative": representatives},
        total,
        trips,
        places=_places(shown),
        outline=[ring.round(5).tolist() for ring in region.rings()]
        if (region := run.series.clip().region)
        else [],
    )


def _places(shown: QuerySet[RunCluster]) -> list[dict[str, Any]]:
    """Where the routes start and end, the busiest first."""
    trips = Counter[UUID]()
    ends = ("cluster__origin_place", "cluster__destination_place")
    for members, *keys in binary_rows(shown.values_list(F("size") - F("outliers"), *ends)):
        trips.update(dict.fromkeys(filter(None, keys), members))
    places = sorted(Place.objects.filter(pk__in=trips), key=lambda place: -trips[place.pk])
    return [{"id": each.pk, "name": each.name, "lon": each.lon, "lat": each.lat} for each in places]


def _sampled(rows: Rows, page_state: PageState, count: Callable[[], int]) -> tuple[Rows, int | None]:
    """The rows to draw, and the total. That is None for a sample of a view or filter, which is too slow to count."""
    if len(rows) <= MOST_ROUTES:
        return rows, len(rows)
    return rows[:MOST_ROUTES], None if page_state.viewport or page_state.filter.stored() else count()


def _lines(run: Run, keys: Array) -> Rows:
    """In the order of the keys."""
    fields = (AsWKB("track__line"), "track", "track__object_id", "cohort__cluster", "outlier")
    rows = {
        row[1]: row
        for row in binary_rows(run.memberships.filter(is_any_of("track_id", keys)).values_list(*fields))
    }
    return [rows[key] for key in keys.tolist() if key in rows]


@require_safe
def highlight(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """The tracks that the panel is about, to be drawn over the others."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    shown, selection = run.shown_clusters(), Selection(run, page_state)
    events, outlined, members = Event.objects.none(), [], selection.members
    if member := selection.opened_track():
        events = run.events.filter(track=member.track_id).matching(None, None)
        outlined, selected = (
            [each for each in shown if each.cluster_id == member.cluster_id],
            np.array([member.track_id]),
        )
        lines = {
            "routes": _lines(
                run, selection.keys(members.counted == member.cluster.number, MOST_HIGHLIGHTED // 5)
            ),
            "representative": _lines(run, _representatives(outlined)),
            "opened": _lines(run, selected),
        }
    elif page_state.view == "periods":
        return _compared(run, page_state, shown)
    elif page_state.view == "events":
        events = selection.events()
        selected = np.array(events.values_list("track", flat=True)[:MOST_HIGHLIGHTED], int)
        lines = {"routes": _lines(run, np.unique(selected[: MOST_HIGHLIGHTED // 5]))}
    elif page_state.view == "changes":
        changed = [*changed_members(selection, MOST_HIGHLIGHTED)]
        lines = {
            "routes": [row for each, keys, _ in changed for row in _lines(each.run, keys)],
            "representative": [row for each, _, keys in changed for row in _lines(each.run, keys)],
        }
        selected = changed[0][1] if changed else np.empty(0, int)
    else:
        outlined = [
            each
            for each in shown
            if each.cluster.number == page_state.cluster and not page_state.is_selection
        ]
        selected, central = selection.keys(selection.listed, MOST_POINTS), _representatives(shown)
        if page_state.object is not None:
            events, central = run.events.filter(track__in=selected.tolist()).matching(None, None), central[:0]
        lines = {
            "routes": _lines(run, selected[:MOST_HIGHLIGHTED]),
            "representative": _lines(run, selection.keys(selection.listed & members.has(central))),
        }
    fields = (AsWKB("stretch"), "track", "object_id", "member__cohort__cluster", "outlier")
    lines["event"] = binary_rows(events.described().values_list(*fields)[:MOST_HIGHLIGHTED])
    corridors = [
        {
            "colour": each.cluster.colour,
            "centre": figures.corridor.centre.tolist(),
            "rings": [ring.round(6).tolist() for ring in rings_of(figures.corridor.polygon())],
        }
        for each, figures in zip(outlined, figures_of(run, outlined), strict=True)
        if figures.corridor
    ]
    return _drawn(run, lines, len(selected), selected=selected.tolist(), corridors=corridors)


def _representatives(clusters: Sequence[RunCluster]) -> Array:
    return np.array([each.representative_id for each in clusters if each.representative_id], int)


def _compared(run: Run, page_state: PageState, shown: Sequence[RunCluster]) -> JsonResponse:
    """Each route's representative, coloured by how its traffic differs and as heavy as the difference."""
    try:
        found, changes = comparison_of(run, page_state)
    except InputError:
        return routes_response({}, [], 0, 0)
    clusters = {each.cluster.number: each.cluster for each in shown}
    largest = max((abs(each.difference) for each in found.differences), default=0) or 1
    traces: dict[Hashable, dict[str, Any]] = {
        clusters[each.cluster].pk: changes[each.cluster]
        | {
            "role": "representative" if each.beyond_chance else "routes",
            "weight": abs(each.difference) / largest,
        }
        for each in found.differences[::-1]
    }
    rows = _lines(run, _representatives([each for each in shown if each.cluster.number in changes]))
    names = {each.pk: each.name for each in clusters.values()}
    labels = [(row[1], names[row[3]]) for row in rows]
    return routes_response(
        traces, [(row[3], row[0]) for row in rows], len(rows), len(rows), labels, selected=[]
    )


@gzip_page
@require_safe
def plot(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    insight = ask(run)
    if not (layout := insight.arrays):
        return JsonResponse({"state": "failed" if insight.failed else "waiting"})
    selection = Selection(run, page_state)
    members = selection.memberships(selection.keys(selection.filtered, MOST_POINTS)).order_by("track")
    rows = binary_rows(members.values_list("track", "track__object_id", "cohort__cluster", "outlier"))
    places = layout["places"][rows_of([row[0] for row in rows], layout["track_ids"])].astype(float).round(3)
    styles = styles_of(run)
    points = [
        {"id": track, "label": label, "x": x, "y": y, "key": styles[None if outlier else cluster]["key"]}
        for (track, label, cluster, outlier), (x, y) in zip(rows, places.tolist(), strict=True)
    ]
    bounds = np.r_[layout["places"].min(axis=0, initial=0), layout["places"].max(axis=0, initial=0)].tolist()
    groups = {style["key"]: style for style in styles.values()}
    return JsonResponse(
        {
            "state": "ready",
            "points": points,
            "groups": groups,
            "bounds": bounds,
            "total": int(selection.filtered.sum()),
        }
    )


def styles_of(run: Run, trips: Counter[UUID] | None = None) -> dict[UUID | None, dict[str, str]]:
    """By cluster, with None for the outliers, in the order of drawing. `trips` weigh them in place of their sizes."""
    styles: dict[UUID | None, dict[str, str]] = {
        None: {"key": str(OUTLIERS), "name": "Outliers", "colour": OUTLIER_COLOUR}
    }
    found = run.found.order_by("size", "label", "pk")
    rows = binary_rows(found.values_list(F("size") - F("outliers"), *(f"cluster__{name}" for name in STYLED)))
    trips = Counter({key: members for members, key, *_ in rows}) if trips is None else trips
    busiest = max([1, *trips.values()])
    styles.update(_style(*row[1:], weight=trips[row[1]] / busiest) for row in rows)
    return styles


def _style(
    key: UUID, number: int, name: str, colour: str, *, weight: float = 0.3
) -> tuple[UUID, dict[str, Any]]:
    """`weight` is its share of the busiest cluster's traffic."""
    return key, {"key": str(number), "name": name, "colour": colour, "weight": round(weight, 4)}


def _drawn(
    run: Run, groups: dict[str, Rows], total: int | None, trips: Counter[UUID] | None = None, **more: Any
) -> JsonResponse:
    """`groups` are by role, and later ones are drawn on top."""
    rows: Rows = [
        ((role, None if outlier else cluster), *rest)
        for role, lines in groups.items()
        for *rest, cluster, outlier in lines
    ]
    styles = styles_of(run, trips)
    # A cluster that has vanished is drawn from the run before.
    vanished = Cluster.objects.filter(pk__in={row[0][1] for row in rows} - styles.keys())
    styles |= (_style(*each) for each in vanished.values_list(*STYLED))
    traces: dict[Hashable, dict[str, str]] = {
        (role, key): style | {"role": "outliers" if (role, key) == ("routes", None) else role}
        for role in groups
        for key, style in styles.items()
    }
    shown = len(groups["routes"])
    return routes_response(
        traces, [(row[0], row[1]) for row in rows], shown, total, [row[2:] for row in rows], **more
    )
