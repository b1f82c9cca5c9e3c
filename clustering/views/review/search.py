"""The search box, and the panels of the object or the place that it finds."""

from collections import Counter, defaultdict
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from clustering.models import Place, Run, Track
from clustering.models.tracks import mentioning
from clustering.storage.bulk_rows import is_any_of
from clustering.views.base import SignedInRequest
from clustering.views.review.cards import cards_of, matches, passing_of
from clustering.views.review.filter_counts import count_passing
from clustering.views.review.page_state import PageState, finished_run
from clustering.views.review.selection import Selection
from clustering.views.review.track_lists import with_tracks

MOST_HITS = 6
TRIPS_A_PAGE = 25
MOST_ROUTES = 100


@require_safe
def search(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run, text = finished_run(request.user, run_id), PageState.parse(request.GET).q.strip()
    shown = run.busiest_clusters()
    ends = Counter(
        key for each in shown for key in {each.cluster.origin_place_id, each.cluster.destination_place_id}
    )
    places = Place.objects.filter(
        *(Q(name__icontains=word) for word in text.split()), pk__in=[*filter(None, ends)]
    )
    context = {
        "text": text,
        "objects": _objects(run, text),
        "places": sorted(((each, ends[each.pk]) for each in places), key=lambda pair: -pair[1])[:MOST_HITS],
        "clusters": [each for each in shown if matches(each.cluster, text)][:MOST_HITS],
    }
    return render(request, "review/hits.html", context)


def _objects(run: Run, text: str) -> list[tuple[Track, str]]:
    """A track of each object, with the attribute that matched if its id did not. An exact id comes first."""
    tracks = run.series.dataset.tracks.current().only("dataset", "object_key", "object_id", "attributes")
    others = tracks.filter(mentioning(text)).order_by("object_key").distinct("object_key")
    found = {each.object_key: each for each in [*tracks.filter(object_key=text)[:1], *others[:MOST_HITS]]}

    def reason(track: Track) -> str:
        values = (
            f"{name}: {value}"
            for name, value in track.attributes.items()
            if text.casefold() in str(value).casefold()
        )
        return next(values, "")

    return [(each, reason(each)) for each in found.values()][:MOST_HITS]


def object_context(run: Run, page_state: PageState) -> dict[str, Any]:
    own = run.series.dataset.tracks.current().filter(object_key=page_state.object)
    selection = Selection(run, page_state)
    members = selection.memberships(keys := selection.keys(selection.selected))
    trips = with_tracks(members).order_by("-track__started_at", "track")
    page = Paginator(trips, TRIPS_A_PAGE).get_page(page_state.page)
    events = defaultdict(list)
    for event in (
        run.events.filter(track__in=[each.track_id for each in page]).matching(None, None).defer("stretch")
    ):
        events[event.track_id].append(event)
    routes = members.filter(outlier=False).values_list(
        "cohort__cluster__number", "cohort__cluster__name", "cohort__cluster__colour"
    )
    latest = own.defer("line", "samples").order_by("ended_at").last()
    return {
        "latest": latest,
        "attributes": sorted(latest.attributes.items()) if latest else [],
        "page": page,
        "trips": [(each, events[each.track_id]) for each in page],
        "routes": routes.annotate(trips=Count("pk")).order_by("-trips", "cohort__cluster__number")[
            :MOST_HITS
        ],
        "event_count": run.events.filter(is_any_of("track_id", keys)).matching(None, None).count(),
        "elsewhere": own.exclude(memberships__run=run).exclude(segments__memberships__run=run).count(),
    }


def place_context(run: Run, page_state: PageState) -> dict[str, Any]:
    passing = count_passing(run.series.dataset, run, page_state.filter)
    shown = sorted(run.shown_clusters(), key=lambda each: -passing_of(each, passing))
    ways = {
        "Leaving": [each for each in shown if each.cluster.origin_place_id == page_state.place],
        "Arriving": [each for each in shown if each.cluster.destination_place_id == page_state.place],
    }
    return {
        "place": Place.objects.filter(dataset=run.series.dataset_id, pk=str(page_state.place)).first(),
        "is_filtered": passing is not None,
        "ways": [
            (
                title,
                len(routes),
                sum(passing_of(each, passing) for each in routes),
                cards_of(run, routes[:MOST_ROUTES], passing),
            )
            for title, routes in ways.items()
            if routes
        ],
    }
