from typing import Any
from uuid import UUID

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from clustering.actions.undo import next_to_redo, next_to_undo
from clustering.engine.analysis.wording import no_clusters, route_rules_in_words
from clustering.engine.cluster.steps import steps_around
from clustering.engine.settings import DEFAULT_MIN_TRACKS, MAX_K, Settings
from clustering.models import Correction, Dataset, Run, RunCluster, Track, User
from clustering.models.filters import TrackFilter
from clustering.models.tracks import TrackQuerySet
from clustering.palette import EVENT_COLOUR
from clustering.services.totals import count_unplaced, totals_of
from clustering.tracks.regions import Circle
from clustering.units import distance_to_edit
from clustering.views.base import SignedInRequest
from clustering.views.charts import evidence_chart
from clustering.views.job_progress import jobs_context
from clustering.views.local_time import shown_dataset
from clustering.views.review.cards import cards_context
from clustering.views.review.chosen_run import run_to_show
from clustering.views.review.filter_counts import FilterCounts, count_passing
from clustering.views.review.maps import basemap
from clustering.views.review.page_state import PageState
from clustering.views.review.profiles import value_counts

# The filter suggests the commonest values in this many tracks. Any other can be typed.
FACET_TRACKS = 3000
MOST_VALUES = 200
SUGGESTED_PLACES, SUGGESTED_RADII = 30, {"aviation": 40 * 1852, "nautical": 2 * 1852}


@require_safe
def page(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    run, is_gone = run_to_show(request.user, dataset, request.GET)
    page_state = PageState.parse(request.GET)
    tracks = Track.objects.filter(dataset=dataset).current()
    context = jobs_context(dataset, request.user) | {
        "dataset": dataset,
        "is_run_gone": is_gone,
        "extent": totals_of(dataset),
        "all_series": dataset.series.exclude(current_run=None)
        .select_related("current_run")
        .order_by("created_at"),
        "settings": run.engine_settings if run else Settings(),
        "max_k": MAX_K,
        "tolerance": distance_to_edit(run.engine_settings.tolerance if run else None),
        "default_min_tracks": DEFAULT_MIN_TRACKS,
        "units": dataset.shown_units,
        "event_colour": EVENT_COLOUR,
        "part": _part(dataset, run),
        "basemap": basemap(),
        "schedules": dataset.schedules.aggregate(all=Count("pk"), active=Count("next_at")),
    }
    passing = count_passing(dataset, run, page_state.filter)
    context |= _filter_context(tracks, page_state.filter, passing)
    if run:
        clusters = run.cluster_summaries()
        context |= _result_context(request.user, run, clusters, passing)
        context |= cards_context(run, clusters, page_state, passing)
    return render(request, "dataset/page.html", context)


def _part(dataset: Dataset, run: Run | None) -> dict[str, Any]:
    """The run form's area and heights, with the saved areas and circles around the first places as suggestions."""
    now, radius = run.series.filter if run else TrackFilter(), SUGGESTED_RADII.get(dataset.units, 5000)
    places = dataset.places.order_by("created_at")[:SUGGESTED_PLACES]
    return {
        "within": now.within or "",
        "above": distance_to_edit(now.above),
        "below": distance_to_edit(now.below),
        "choices": [(name, "A saved area") for name in dataset.areas.values_list("name", flat=True)]
        + [(Circle(round(each.lat, 4), round(each.lon, 4), radius), f"Around {each}") for each in places],
    }


def _filter_context(
    tracks: TrackQuerySet, track_filter: TrackFilter, passing: FilterCounts | None
) -> dict[str, Any]:
    attributes = tracks.values_list("attributes", flat=True)[:FACET_TRACKS]
    return {
        "track_filter": track_filter,
        "filter_parameters": ("since", "until", "area", "attribute", "value"),
        "conditions": [(name, value) for name, values in track_filter.attributes.items() for value in values],
        "passing": passing and passing.current,
        # Pairs, because a template would take an attribute named "items" for the dictionary's method.
        "facets": [
            (name, sorted(value for value, _ in counts.most_common(MOST_VALUES)))
            for name, counts in value_counts(attributes).items()
        ],
    }


def _result_context(
    user: User, run: Run, everything: list[RunCluster], passing: FilterCounts | None
) -> dict[str, Any]:
    summaries = [each for each in everything if each.members]
    edits = Correction.of(run).filter(undone_at=None).exclude(kind=Correction.Kind.DESCRIBE)
    # Regrouping reapplies corrections afterwards, so its k counts only the clusters that the engine found.
    found = run.found.exclude(label=None).count()
    fewer, more = steps_around(found, run.k_evidence, sum(each.members for each in summaries))
    return {
        "run": run,
        "same_filter": run.series.filter.only_choosing(),
        "fewer": fewer,
        "more": more,
        "no_clusters": no_clusters(run.engine_settings.by),
        "route_rules": route_rules_in_words(run.route_rules, run.series.dataset.shown_units),
        "summaries": summaries,
        "unplaced": count_unplaced(run),
        "evidence": None if run.route_rules else evidence_chart(run.k_evidence, found),
        "found": found,
        "report": run.reports.last(),
        "doubts": passing.doubts if passing else run.doubts().count(),
        "undo": next_to_undo(user, run),
        "redo": next_to_redo(user, run),
        "corrections": edits.filter(revision__lte=run.log_revision).count(),
        "later_corrections": edits.filter(revision__gt=run.log_revision).count(),
    }
